from itertools import permutations

from lafs.data.values import epoch_seconds


def test_a_time_without_a_zone_is_in_utc_whatever_comes_before_it():
    spellings = ["1970-01-02 05:00", "1970-01-02T14:00:00+09:00", "1970-01-02 02:00 -0300", "19700102T05Z"]
    for texts in permutations(spellings):
        assert epoch_seconds(texts).tolist() == [29 * 3600] * 4
