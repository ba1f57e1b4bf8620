"""Every limit on what the product takes in."""

CONFIG_BYTES = 64_000
TERMINAL_NAME_CHARACTERS = 64

TABLE_BYTES = 64_000_000
TABLE_TITLE_LINES = 20  # lines that may stand above a table's header

PERSON_ID_CHARACTERS = 128
PERSON_NAME_CHARACTERS = 200
SAMPLES_A_PALM = 10

STORE_WAIT_SECONDS = 5.0  # for another process's write to end
