//! The headings in a pasted listing of ours, which say where each function starts and what it runs on.

use wavelens_isa::{Target, Wave};

/// The lines of one function.
#[derive(Clone, Default)]
pub struct Listed {
    /// The number of its first line.
    pub line: usize,
    pub target: Option<Target>,
    pub wave: Option<Wave>,
    pub text: String,
}

/// Cuts text at each function's heading. The first part is what comes before them all.
pub fn functions(text: &str) -> Vec<Listed> {
    let (mut all, mut open, mut target) = (Vec::new(), Listed { line: 1, ..Listed::default() }, None);
    for (text, line) in super::lines(text).zip(1..) {
        let heading = text.trim().strip_prefix("; ").unwrap_or_default().to_ascii_lowercase();
        target = object_heading(&heading).or(target);
        if let Some(wave) = function_heading(&heading) {
            all.push(std::mem::replace(&mut open, Listed { line, target, wave: Some(wave), text: String::new() }));
        }
        open.text.extend([text, "\n"]);
    }
    all.push(open);
    all
}

/// As in `lib.so(bundle 0): gfx1100, code object version 6`.
fn object_heading(heading: &str) -> Option<Target> {
    let (target, kind) = heading.rsplit_once(": ")?.1.split_once(", ")?;
    kind.contains("code object").then(|| target.parse().ok())?
}

/// As in `kernel, wave32, 144 bytes`.
fn function_heading(heading: &str) -> Option<Wave> {
    let (kind, rest) = heading.split_once(", wave")?;
    let is_ours = ["kernel", "shader", "function", "code with no name"].contains(&kind);
    Wave::from_lanes(rest.get(..2).filter(|_| is_ours)?.parse().ok()?)
}
