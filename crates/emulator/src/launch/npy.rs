//! The header of a NumPy file. The libraries for it bring a parser of Python, which would double this crate's build.

use wavelens_base::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) struct Header<'a> {
    /// Such as `<f4`; empty for an array of structs.
    pub code: &'a str,
    /// The slowest dimension first.
    pub shape: Vec<u64>,
    /// Where the data starts.
    pub size: usize,
}

impl Header<'_> {
    /// `None` if it is no NumPy file. It fails unless the rest of the file is an array that a GPU can read.
    pub fn read(file: &[u8]) -> Result<Option<Header<'_>>> {
        let Some(rest) = file.strip_prefix(MAGIC) else { return Ok(None) };
        let damaged = || Error::damaged("its NumPy header is damaged or cut short");
        let (start, length) = match *rest {
            [1, _, a, b, ..] => (10, u16::from_le_bytes([a, b]).into()),
            [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err(damaged()),
        };
        let text = file[start..].get(..length).and_then(|text| str::from_utf8(text).ok()).ok_or_else(damaged)?;
        let after = |key: &str| Some(text.rsplit_once(key)?.1.trim_start_matches(['\'', '"', ':', ' ']));
        let (Some(ty), Some(order), Some(shape)) = (after("descr"), after("fortran_order"), after("shape")) else {
            return Err(damaged());
        };
        let code = if ty.starts_with('[') { "" } else { ty.split(['\'', '"']).next().unwrap_or_default() };
        if text.contains("'>") || text.contains("'|O") {
            return Err(Error::unsupported("it holds big-endian numbers or Python's objects, which a GPU cannot read"));
        }
        let lengths =
            shape.split(')').next().unwrap_or_default().split(['(', ',', ' ']).filter(|word| !word.is_empty());
        let mut shape = lengths.map(|word| word.parse().map_err(|_| damaged())).collect::<Result<Vec<u64>>>()?;
        if order.starts_with("True") {
            shape.reverse();
        }
        let (size, has) = (start + length, (file.len() - start - length) as u64);
        let element = code.get(2..).and_then(|bytes| bytes.parse::<u64>().ok()).filter(|_| !code.contains('U'));
        if element
            .is_some_and(|bytes| shape.iter().try_fold(bytes, |all, &length| all.checked_mul(length)) != Some(has))
        {
            return Err(Error::damaged(format_args!(
                "it has {has} bytes of data, which is no {code} array of {shape:?}"
            )));
        }
        Ok(Some(Header { code, shape, size }))
    }

    /// The header of an array in C's order.
    pub fn bytes(code: &str, shape: &[u64]) -> Vec<u8> {
        let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
        let text = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({lengths}), }}");
        let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
        [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
    }
}
