//! Pieces of the sentences in messages.

use std::fmt::Display;

/// A number and its noun.
///
/// ```
/// use wavelens_base::wording::counted;
///
/// assert_eq!([counted(1, "wave"), counted(2, "wave")], ["1 wave", "2 waves"]);
/// ```
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// Such as `.byte 0x01, 0x02`.
pub fn byte_directive(bytes: &[u8]) -> String {
    format!(".byte {}", bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", "))
}
