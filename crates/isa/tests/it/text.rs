//! The text buffer writes numbers as `core::fmt` does.

use wavelens_isa::Text;

#[test]
fn numbers_read_as_the_standard_library_writes_them() {
    let edges = (0..64).map(|bit| 1u64 << bit).chain((0..19).map(|power| 10u64.pow(power)));
    for value in edges.flat_map(|edge| [edge - 1, edge, edge.wrapping_neg()]) {
        let mut text = Text::new();
        text.decimal(value as i64);
        text.byte(b' ');
        text.hex(value);
        text.byte(b' ');
        text.hex_digits::<true>(value, 12);
        text.byte(b' ');
        text.word::<false>(value as u32);
        assert_eq!(text.to_string(), format!("{} {value:#x} {value:012X} {:08x}", value as i64, value as u32));
    }
}
