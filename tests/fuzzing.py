from hypothesis import strategies as st

_words = st.sampled_from(["criterion", "blocking", "pass", "85%", "1e999", "[1]", '["a"]', "\ud800", "\x00", "1,000"])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=10) | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def damaged(draw, original):
    """The bytes with a few spans cut out or written over."""
    data = bytearray(original)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        scrap = st.binary(max_size=3) | st.sampled_from(
            [b'"', b"\n", b",", b"[", b"{", b"null", b"9" * 30, b"\\ud800", b"-"]
        )
        data[start : start + draw(st.sampled_from([0, 1, 2, 8, 200]))] = draw(scrap)
    return bytes(data)
