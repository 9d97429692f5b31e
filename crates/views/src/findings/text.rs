//! Findings in a binary as text: a few lines of its listing, with what happens on each.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use wavelens_base::names::printable;
use wavelens_isa::{Severity, Text};

use super::{Located, Location};

/// Remarks line up after instructions up to this long.
const TEXT_WIDTH: usize = 64;

/// How the parts of a finding look.
pub(crate) struct Styles {
    pub loud: Style,
    pub frame: Style,
    pub bold: Style,
}

impl Styles {
    pub fn new(severity: Severity, is_coloured: bool) -> Styles {
        let colour = match severity {
            Severity::Error => AnsiColor::BrightRed,
            Severity::Warning => AnsiColor::Yellow,
            Severity::Note => AnsiColor::BrightGreen,
        };
        let styles = [colour.on_default().bold(), AnsiColor::BrightBlue.on_default().bold(), Style::new().bold()];
        let [loud, frame, bold] = if is_coloured { styles } else { [Style::new(); 3] };
        Styles { loud, frame, bold }
    }
}

impl Located {
    /// Appends the finding in a binary. `place` says where its function is.
    pub(super) fn write_excerpt(&self, place: &str, is_coloured: bool, out: &mut Text) -> std::fmt::Result {
        let diagnostic = &self.diagnostic;
        let Styles { loud, frame, bold } = Styles::new(diagnostic.severity, is_coloured);
        let (severity, rule, message) =
            (diagnostic.severity.name(), diagnostic.rule, printable(diagnostic.message.as_bytes()));
        writeln!(out, "{loud}{severity}[{rule}]{loud:#}{bold}: {message}{bold:#}")?;

        let labels =
            self.labels.iter().zip(&diagnostic.labels).map(|(place, label)| (place, frame, label.message.as_str()));
        let rows: Vec<(&Location, Style, &str)> = labels.chain([(&self.location, loud, "here")]).collect();
        // A pasted listing has lines, and shows no addresses.
        let margin = |place: &Location| {
            place
                .position
                .map_or_else(|| format!("{:x}", place.address.unwrap_or(0)), |(line, _)| format!("line {line}"))
        };
        let digits = rows.iter().map(|(place, ..)| margin(place).len()).max().unwrap_or(0);
        let width =
            rows.iter().map(|(place, ..)| place.text.len()).filter(|&length| length <= TEXT_WIDTH).max().unwrap_or(0);
        writeln!(out, "{frame}{:digits$}-->{frame:#} {place}", "")?;
        for (place @ Location { text, .. }, style, remark) in rows {
            let text = printable(text.as_bytes());
            writeln!(out, "{frame}{:>digits$} |{frame:#} {text:width$}  {style}<- {remark}{style:#}", margin(place))?;
        }
        if let Some(Location { file, position: Some((line, _)), .. }) = &self.compiled_from {
            writeln!(
                out,
                "{frame}{:digits$} ={frame:#} {bold}source{bold:#}: {}:{line}",
                "",
                printable(file.as_bytes())
            )?;
        }
        for Location { file, position, text, .. } in &self.inlined_at {
            let caller = format!("{text}, {file}:{}", position.unwrap_or_default().0);
            writeln!(
                out,
                "{frame}{:digits$} ={frame:#} {bold}inlined in{bold:#}: {}",
                "",
                printable(caller.as_bytes())
            )?;
        }
        for (place, line) in self.labels.iter().zip(&self.labels_compiled_from) {
            if let Some(Location { file, position: Some((line, _)), .. }) = line {
                let (place, file) = (margin(place), printable(file.as_bytes()));
                writeln!(out, "{frame}{:digits$} ={frame:#} {bold}source of {place}{bold:#}: {file}:{line}", "")?;
            }
        }
        if let Some(help) = &diagnostic.help {
            writeln!(out, "{frame}{:digits$} ={frame:#} {bold}help{bold:#}: {help}", "")?;
        }
        writeln!(out)
    }
}
