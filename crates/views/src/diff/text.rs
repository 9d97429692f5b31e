//! The changes for a person: a table, then hunks.

use std::fmt::Write;
use std::ops::Range;

use wavelens_analysis::Kind;
use wavelens_base::Result;
use wavelens_base::names::{Demangler, printable};
use wavelens_base::parallel::{self, Destination};
use wavelens_isa::Text;

use super::{Change, DataChange, Diff, DiffLine, DiffStyle, LineKind, MetadataChange, Version};
use crate::inventory::COLUMNS;
use wavelens_analysis::Occupancy;

pub(super) fn write(diff: &Diff, style: DiffStyle, destination: Destination) -> Result<()> {
    if diff.is_empty() {
        return Ok(());
    }
    let rows = parallel::map(&diff.changes, destination.threads, |demangler, change| cells(change, demangler));
    let detailed = diff.changes.iter().filter(|change| style.instructions && change.versions().is_some());
    let jobs = [None].into_iter().chain(detailed.map(Some)).map(Ok);
    parallel::ordered(jobs, destination, |demangler, job, page| {
        match job {
            None => overview(diff, &rows, demangler, &mut page.text),
            Some(change) => details(change, style.context, demangler, &mut page.text),
        }
        Ok(())
    })
}

/// `shown` is what its symbol stands for.
fn name(version: &Version, shown: &str) -> String {
    let name = if shown.is_empty() { "(code with no name)" } else { shown };
    // Every pipeline of a capture has the same few names.
    let origin = version.object().origin();
    match origin.steps.last().filter(|_| origin.pipeline().is_some()) {
        Some(step) => format!("{name} ({})", printable(step.part.to_string().as_bytes())),
        None => name.into(),
    }
}

fn cells(change: &Change, demangler: &mut Demangler) -> Vec<String> {
    let latest = change.latest();
    let both = change.versions().unwrap_or([latest; 2]).map(|version| (version.function(), version.resources()));
    let figures = COLUMNS.iter().filter(|column| !column.heading.is_empty()).map(|column| {
        let [old, new] = both.map(|(function, uses)| {
            let is_ceiling =
                column.key == "occupancy" && Occupancy::of(function, &uses).is_some_and(|it| it.is_ceiling);
            let mark = if is_ceiling { "≤" } else { "" };
            (column.value)(function, &uses).map_or("-".into(), |figure| format!("{mark}{figure}"))
        });
        before_and_after(old, new)
    });
    let start = [change.kind().into(), target(change)];
    start
        .into_iter()
        .chain(figures)
        .chain([mix(change), name(latest, demangler.show_short(&latest.function().name))])
        .collect()
}

fn target(change: &Change) -> String {
    let [old, new] = change.targets().unwrap_or([change.latest().object().target(); 2]);
    before_and_after(old.to_string(), new.to_string())
}

/// Such as `+3 valu -1 wait`.
fn mix(change: &Change) -> String {
    let Some([old, new]) = change.versions().map(|both| both.map(Version::mix)) else { return String::new() };
    let growth = Kind::ALL.into_iter().map(|kind| (i64::from(new[kind]) - i64::from(old[kind]), kind.name()));
    let words: Vec<_> = growth.filter(|&(more, _)| more != 0).map(|(more, kind)| format!("{more:+} {kind}")).collect();
    words.join(" ")
}

fn data_cells(change: &DataChange, demangler: &mut Demangler) -> Vec<String> {
    let latest = change.latest();
    let [old, new] = [&change.old, &change.new].map(|data| data.as_ref().unwrap_or(latest).size().to_string());
    let from = change.first_difference().map_or("-".into(), |offset| format!("+{offset:#x}"));
    let name = demangler.show(&latest.name).into();
    vec![change.kind().into(), latest.object.target().to_string(), before_and_after(old, new), from, name]
}

fn before_and_after(old: String, new: String) -> String {
    if old == new { new } else { format!("{old}→{new}") }
}

/// Such as `1 changed, 0 added, 0 removed`.
fn counts(rows: &[Vec<String>]) -> String {
    let count = |kind| format!("{} {kind}", rows.iter().filter(|row| row[0] == kind).count());
    ["changed", "added", "removed"].map(count).join(", ")
}

fn overview(diff: &Diff, rows: &[Vec<String>], demangler: &mut Demangler, out: &mut Text) {
    let figures: Vec<_> = COLUMNS.iter().map(|column| column.heading.trim()).filter(|it| !it.is_empty()).collect();
    table(&figures, &["MIX", "NAME"], rows, out);
    let data: Vec<_> = diff.data.iter().map(|change| data_cells(change, demangler)).collect();
    table(&["SIZE", "FROM"], &["DATA"], &data, out);
    _ = write!(out, "{}, {} unchanged", counts(rows), diff.unchanged);
    _ = if data.is_empty() { writeln!(out) } else { writeln!(out, "; data: {}", counts(&data)) };
}

/// Each row has a change, a target, the figures and the texts.
fn table(figures: &[&str], texts: &[&str], rows: &[Vec<String>], out: &mut Text) {
    if rows.is_empty() {
        return;
    }
    let numeric = 2..2 + figures.len();
    let headings: Vec<String> = [&["CHANGE", "TARGET"], figures, texts].concat().into_iter().map(Into::into).collect();
    let last = headings.len() - 1;
    // A column that has nothing but zeros is left out.
    let shown = (0..last).filter(|&column| rows.iter().any(|row| !["", "0", "-"].contains(&&*row[column])));
    let all = || [&headings].into_iter().chain(rows);
    let width = |column: usize| all().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = shown.map(|column| (column, width(column))).collect();
    for row in all() {
        for &(column, width) in &widths {
            let cell = &row[column];
            _ = if numeric.contains(&column) {
                write!(out, "{cell:>width$}  ")
            } else {
                write!(out, "{cell:width$}  ")
            };
        }
        _ = writeln!(out, "{}", row[last]);
    }
    out.byte(b'\n');
}

fn details(change: &Change, context: usize, demangler: &mut Demangler, out: &mut Text) {
    _ = writeln!(
        out,
        "\n; {}: {}",
        target(change),
        name(change.latest(), demangler.show(&change.latest().function().name))
    );
    for (mark, version) in ["---", "+++"].into_iter().zip(change.versions().into_iter().flatten()) {
        _ = writeln!(out, "{mark} {}", printable(version.object().origin().to_string().as_bytes()));
    }
    for setting in change.settings() {
        _ = writeln!(out, "- {0} {1}\n+ {0} {2}", setting.directive, setting.old, setting.new);
    }
    for MetadataChange { key, old, new } in change.metadata() {
        for (mark, value) in [('-', old), ('+', new)].into_iter().filter(|(_, value)| !value.is_null()) {
            _ = writeln!(out, "{mark} {}", printable(format!("{key}: {value}").as_bytes()));
        }
    }
    let lines = change.lines();
    let highest = lines.iter().filter_map(|line| line.old.max(line.new)).fold(0x1000, u64::max);
    let digits = highest.ilog2() as usize / 4 + 1;
    for hunk in hunks(&lines, context) {
        out.push("@@\n");
        for line in &lines[hunk] {
            out.push(match line.edit() {
                LineKind::Same => "  ",
                LineKind::Removed => "- ",
                LineKind::Added => "+ ",
            });
            if !line.text.ends_with(':') {
                for (address, after) in [(line.old, b' '), (line.new, b'\t')] {
                    match address {
                        Some(address) => out.hex_digits::<false>(address, digits as u32),
                        None => out.pad_to(out.len() + digits),
                    }
                    out.byte(after);
                }
            }
            out.push(&line.text);
            out.byte(b'\n');
        }
    }
}

/// The edits, each with its context; those that touch are joined.
fn hunks(lines: &[DiffLine], context: usize) -> Vec<Range<usize>> {
    let mut hunks: Vec<Range<usize>> = Vec::new();
    for at in (0..lines.len()).filter(|&at| lines[at].edit() != LineKind::Same) {
        let around = at.saturating_sub(context)..lines.len().min((at + 1).saturating_add(context));
        match hunks.last_mut() {
            Some(last) if last.end >= around.start => last.end = around.end,
            _ => hunks.push(around),
        }
    }
    hunks
}
