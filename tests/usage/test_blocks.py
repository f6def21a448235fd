"""Where a file is cut into blocks never shows in what is read from it."""

from unittest import mock

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aan.agents import blocks, reading
from aan.agents.metering import Log

LONGEST = 60
RECORDS = {b'{"n":1}\n': 1, b'{"n":2}\r\n': 2, b'{"n":3,"more":"%b"}\n' % (b"x" * 40): 3}
IDLE, SWITCH = b'{"idle":0,"n":4}\n', b'{"n":5}\n'
BAD = [b"{broken\n", b'{"n":6,"more":"%b"}\n' % (b"x" * 200)]
ENDS = [b"", b'{"n":', b"x" * 200]


class Record(msgspec.Struct):
    n: int


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*RECORDS, IDLE, SWITCH, *BAD, b"\n"]), max_size=20),
    st.sampled_from(ENDS),
    st.integers(1, LONGEST),
)
def test_any_size_of_block_gives_the_same_records_and_offset(tmp_path, lines, end, size):
    path = tmp_path / "log.jsonl"
    path.write_bytes(b"".join(lines) + end)
    log, found = Log(str(path)), []
    with mock.patch.object(blocks, "BLOCK", size), mock.patch.object(reading, "LONGEST_LINE", LONGEST):
        for record in log.records(msgspec.json.Decoder(Record)):
            found.append(record.n)
            if record.n == 5:
                log.idle = blocks.starting(rb'\{"idle"')
    numbers = RECORDS | {IDLE: 4, SWITCH: 5}
    wanted = [line for n, line in enumerate(lines) if line != IDLE or SWITCH not in lines[:n]]
    assert found == [numbers[line] for line in wanted if line in numbers]
    assert log.bad_lines == sum(line in BAD for line in lines)
    assert (log.offset, log.unfinished) == (len(b"".join(lines)), bool(end))
