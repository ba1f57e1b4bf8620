"""Every size and time limit of frames, frame files and the bridge's socket. They are in docs/limits.md too."""

MIN_SIDE = 16  # pixels
MAX_SIDE = 16_384
MAX_PIXELS = 17_000_000
MAX_JPEG_PIXELS = 64_000_000  # a JPEG over MAX_PIXELS is decoded at half its size
MAX_PROGRESSIVE_JPEG_PIXELS = 32_000_000  # its decoder holds the whole picture, whatever size is asked for
MAX_DEEP_COLOUR_PIXELS = 4_200_000  # of 16-bit colour, which is decoded twice
MAX_FILE_BYTES = 512 * 2**20
MAX_PLY_BYTES = 64_000_000
MAX_DAT_RELIEF_MM = 1000.0  # between the nearest and farthest point of a PolyU 3D RoI
DEPTH_UNIT_MM = (1e-6, 1e4)  # least and most
PIXEL_PITCH_MM = (1e-3, 1e3)
FOCAL_LENGTH_PX = (1.0, 1e6)
MAX_CENTRE_PX = 1e6  # either way
MAX_LAMP_OFFSET_MM = 1000.0  # from the lens
LEAST_LAMP_AREA_MM2 = 500.0  # of the lamps' triangle: lamps in a line show slopes in one direction only
LAMP_DISTANCE_MM = (50.0, 1000.0)  # from the lens to the palm
GAMMA = (1.0, 3.0)

MAX_TEXT_BYTES = 1024  # a fault, or a file's name and what is wrong with it
MAX_CLIENTS = 8
CAMERA_TIMEOUT_S = 2.0  # a live source that is silent for this long has a fault
FAULT_RETRY_S = 0.5  # from a read that ends in a fault to the next
REQUEST_TIMEOUT_S = 1.0  # from a request's first byte to its last
REPLY_TIMEOUT_S = 10.0  # from a request to its reply's last byte

CAMERA_START_S = 10.0  # for a camera's command to give its first frame
CAMERA_RESTART_S = 1.0  # between the end of a camera's command and its next start
FROZEN_S = 5.0  # a picture that repeats exactly for this long is a fault
FROZEN_RESTART_S = 15.0  # and for this long, a reason to restart the camera
BLANK_S = 15.0  # the same two, for an image that is blank
BLANK_RESTART_S = 300.0

LAMP_REST_S = 1.0  # between two bursts of the lamps, each of which has at most three flashes
LAMP_LATENCY_S = 0.25  # the most, from the exposure of a frame to its coming
LEAST_LAMP_FRAME_RATE = 15
PAIRING_S = 0.05  # the most between a picture and its depth

CARD_S = 2.0  # for an access panel to fetch a card
OSDP_REOPEN_S = READER_REOPEN_S = 1.0  # between attempts to open a serial port or a USB reader that has gone
CARD_KEY_S = 1.0  # the most between two keys of a card's number
MAX_CARD_KEYS = 32
