//! The types of a kernel's parameters, as OpenCL's metadata and C++'s mangled names spell them.

use wavelens_base::names::demangle;

use super::Element;

const INTEGERS: [&str; 10] = ["bool", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "unsigned"];

/// The types that a mangled name lists; none for another name.
pub(super) fn of_parameters(name: &[u8]) -> Vec<String> {
    let signature = demangle(name).unwrap_or_default();
    let (mut types, mut end, mut depth) = (Vec::new(), signature.len().saturating_sub(1), 0);
    for (at, character) in signature.char_indices().rev().take_while(|_| signature.ends_with(')')) {
        depth += i32::from(matches!(character, ')' | '>')) - i32::from(matches!(character, '(' | '<'));
        if depth == 0 || depth == 1 && character == ',' {
            types.push(signature[at + 1..std::mem::replace(&mut end, at)].trim().into());
        }
        if depth == 0 {
            break;
        }
    }
    types.reverse();
    types
}

pub(super) fn float(name: &str) -> Option<Element> {
    match name {
        "half" | "__half" | "_Float16" => Some(Element::F16),
        "__bf16" | "std::bfloat16_t" | "__hip_bfloat16" | "hip_bfloat16" => Some(Element::Bf16),
        "float" => Some(Element::F32),
        "double" => Some(Element::F64),
        _ => None,
    }
}

pub(super) fn is_integer(name: &str) -> bool {
    name.split(' ').all(|word| INTEGERS.contains(&word))
}

/// As in `float2`.
pub(super) fn is_vector(name: &str) -> bool {
    let element = name.trim_end_matches(|it: char| it.is_ascii_digit());
    element != name && (is_integer(element) || float(element).is_some())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mangled_name_lists_its_types() {
        // As `llvm-cxxfilt` shows it: void k<int, 3>(float const*, P<int, float>, double)
        assert_eq!(super::of_parameters(b"_Z1kIiLi3EEvPKf1PIifEd"), ["float const*", "P<int, float>", "double"]);
        assert!(super::of_parameters(b"plain").is_empty());
    }
}
