"""Every limit on what the product takes in. A test holds docs/limits.md equal to this."""

CONFIG_BYTES = 64_000
CONFIG_LINE_DOTS = 256  # a dotted key costs memory by the square of its depth
TERMINAL_NAME_CHARACTERS = 64

TABLE_BYTES = 64_000_000
TABLE_LINES = 1_100_000  # more than a spreadsheet has
TABLE_ROWS = 400_000  # that are not blank
TABLE_LINE_CHARACTERS = 1_000_000
TABLE_SEPARATORS = 16_000_000
TABLE_COLUMNS = 16_384
TABLE_BROKEN_ROWS = 100
WORKBOOK_BYTES = 50_000_000  # unpacked
WORKBOOK_CELLS = 4_000_000  # with the blank ones between and before them
TABLE_CELL_CHARACTERS = 131_072  # the csv module's own
TABLE_PROBLEMS = 100_000
TABLE_PROBLEMS_A_PERSON = 20  # that are reported
TABLE_TITLE_LINES = 20  # lines that may stand above a table's header

COMBINING_MARKS = 30  # in a row, as in Unicode's stream-safe format
PERSON_ID_CHARACTERS = 128
PERSON_NAME_CHARACTERS = 200
CONSENT_DAYS_AHEAD = 366
CARD_DIGITS = 20
CARD_PALM_SECONDS = 10.0  # from a card to the decision on its palm
DOORS_A_PERSON = 1000
GROUPS = 10_000
GROUPS_A_PERSON = 32
GROUP_RANGES = 2500  # its doors and their ranges of hours: they fit one sync message
GROUP_NAME_CHARACTERS = 64
NAMED_SCHEDULES = 200
SCHEDULE_RANGES = 64  # in a week, counting each day of a run
DETAIL_CHARACTERS = 16_000  # of one rule as text
HOLIDAYS = 2000
SAMPLES_A_PALM = 10
ATTEMPTS_A_PRESENTATION = 5
FORGERIES_AN_ALARM, FORGERY_SECONDS = 3, 600.0  # so many within so long raise the alarm
SLOWDOWN_FIRST_SECONDS = 2.0
SLOWDOWN_LONGEST_SECONDS = 30.0
SLOWDOWN_QUIET_SECONDS = 60.0  # without a denial, after which the count starts again
YEARS = range(1900, 3000)  # of a time in a message or a backup

STORE_WAIT_SECONDS = 5.0  # for another process's write to end

OUTBOX_EVENTS = 1_000_000  # by default
UNLOGGED_EVENTS = 1000  # kept in RAM while the store cannot be written
EVENT_DETAIL_CHARACTERS = 24_000  # room for a gap's list; longer text is cut

BACKUP_FILES = 1000  # besides the gallery
BACKUP_FILE_BYTES = 16_000_000  # of each of those
BACKUP_NAME_LEVELS = 32
BACKUP_RECORD_BYTES = 1_048_576
BACKUP_SCRYPT_LOG_N = range(14, 19)  # 16 to 256 MiB

DATABASE_FILES = 100_000  # under a folder that `evaluate` searches for a public database

MQTT_PACKET_BYTES = 2_000_000  # an MQTT 5 broker is told so, and any that sends more is dropped
SYNC_MESSAGE_BYTES = 256_000
SYNC_TEXT_CHARACTERS = 1000  # of a response's text, or of who gave a command
SYNC_TOKEN_CHARACTERS = 64  # of a nonce, a ticket, an epoch or a fault's name
FAULTS_REPORTED = 64
EVENT_ID_CHARACTERS = 100
TEMPLATE_BYTES = 8000  # of one sample
PAIRING_BYTES = 64_000
NONCE_SECONDS = 10.0
HEARTBEAT_SECONDS = 30.0  # between the pulls of a terminal that has nothing to say
LOG_BYTES_AT_ONCE = 40_000_000  # of one terminal's events at its hub: about 125,000
LOG_BYTES_A_SECOND = 400
RESPONSES_A_COMMAND = 1000
BLOCKS_REPORTED = 100  # ids in a terminal's status; each block is in its log too
REFUSALS_AT_ONCE = 30  # refused messages that are logged; after them, one in each REFUSAL_SECONDS
REFUSAL_SECONDS = 10.0
REFUSAL_TOPIC_CHARACTERS = 256
DISCOVERY_SECONDS = 2.0  # between two announcements to Home Assistant, however often it says `online`
WAITING_COMMANDS = 1000  # and as many events, should the decision loop stall

REQUEST_BYTES = 128_000  # of a request's body at the console
UPLOAD_BYTES = 16_000_000  # of one that carries a table of people
CONSOLE_CONNECTIONS = 200
ACCOUNT_NAME_CHARACTERS = 64
SHORTEST_PASSWORD = 12  # characters
SESSION_IDLE_SECONDS = 3600.0
SESSION_SECONDS = 12 * 3600.0
GUESSES_AN_ADDRESS = 5  # wrong passwords before a wait
GUESSES_AN_OPERATOR = 20
GUESS_WAIT_SECONDS = 2.0  # the first
ADDRESS_WAIT_SECONDS = 900.0  # at the longest
OPERATOR_WAIT_SECONDS = 60.0  # short, since anyone can bring it on an operator
GUESS_MEMORY_SECONDS = 3600.0  # after the last wait
GUESSERS = 10_000  # addresses remembered, and as many names
SEARCH_WORDS = 6  # each is one pass over the index

TOPIC_PREFIX_CHARACTERS = 128
PASSWORD_BYTES = 4096
SHORTEST_PASSPHRASE = 8
CONTROL_MESSAGE_BYTES = 8192
CONTROL_REQUEST_SECONDS = 2.0  # of silence before a request on the control socket
UNLOCK_SECONDS = 10.0  # from `palmgate unlock` to its event
CONTROL_SILENCE_SECONDS = 75.0  # of silence from the daemon: longer than any live enrolment


ALERT_PLACES = 16
WAITING_NOTICES = 1000  # for one place
ALERT_REPEAT_SECONDS = 600.0
