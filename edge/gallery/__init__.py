"""The one service that changes people and palms, enrolment, and the index that searches palms."""
