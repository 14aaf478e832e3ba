"""Every limit on a download and on a student's code. docs/grading.md and marking.md list them."""

MB = 2**20

DOWNLOAD_FILES = 100_000
DOWNLOAD_BYTES = 20_000 * MB  # unpacked
STUDENT_FILES = 2_000
STUDENT_BYTES = 500 * MB  # unpacked
FILE_BYTES = 50 * MB
STUDENT_CHARACTERS = 3_000_000  # of code
CODE_CHARACTERS = 500_000  # in one notebook
CODE_LINES = 10_000
WRITTEN_CHARACTERS = 20_000  # that the feedback quotes of one written problem
MARKING_BYTES = 400 * MB  # of packed answers on marking.html; each answer gets an equal share
FORMULA_CHARACTERS = 3_000  # a longer formula is shown as typed
TYPESET_SECONDS = 20  # for the formulas of one notebook; the rest are shown as typed

HELPER_BYTES = 5 * MB  # of the files beside a notebook that its code names
SECONDS = 20.0  # of processor time, for an exercise, and for each statement of the notebook
NOTEBOOK_TIMES = 15  # all its statements together may take this many times as long
RESTART_SECONDS = 1.0  # the least that running them again counts for
START_SECONDS = 60.0  # for a fresh process; exceeding it is the grader's fault
CHECK_SECONDS = 30.0  # more than SECONDS, before a check itself is stopped
MEMORY_MB = 2048  # for each process
V8_MB = 500  # more, for WebAssembly's engine and its files
PROCESSES = 100  # threads included
OPEN_FILES = 256
SCRATCH_BYTES = 100 * MB
MESSAGE_BYTES = 16 * MB  # one returned value
PRINTED_CHARACTERS = 1_000  # that the feedback quotes
