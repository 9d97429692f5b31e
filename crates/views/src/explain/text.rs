//! An explanation for a person.

use anstyle::Style;
use wavelens_analysis::check::{self, Rule, Waits};
use wavelens_isa::{
    Access, Form, FormOperand, Instruction, Mnemonic, Piece, Purpose, Severity, Status, Target, name_processors,
};

use super::page::{Cell, FAINT, ILLEGAL, PLAIN, Page, STRAY, STRONG, style_of};
use super::{
    Directive, Explanation, Reading, Shared, accessed, diagram, directive, generations, matrix, meaning, spells,
};

pub(super) fn render(explanation: &Explanation, coloured: bool) -> String {
    let mut page = Page { text: String::new(), coloured };
    match explanation {
        Explanation::Instruction(one) => instruction(one, &mut page),
        Explanation::Mnemonic(name, target) => mnemonic(*name, *target, &mut page),
        Explanation::Readings(all) => readings(all, &mut page),
        Explanation::Matches(all) => matches(all, &mut page),
        Explanation::Rule(one) => rule(one, &mut page),
        Explanation::Directive(one) => directive(one, &mut page),
    }
    page.text
}

fn cell(style: Style, text: impl ToString) -> Cell {
    (style, text.to_string())
}

fn headings<const N: usize>(headings: [&str; N]) -> Vec<Cell> {
    headings.map(|heading| cell(FAINT, heading)).into()
}

fn words(instruction: &Instruction) -> String {
    instruction.words().iter().map(|word| format!("{word:08x}")).collect::<Vec<_>>().join(" ")
}

fn number(value: u64) -> String {
    match value {
        ..10 => value.to_string(),
        10..0x10000 => format!("{value} = {value:#x}"),
        _ => format!("{value:#x}"),
    }
}

fn status_style(status: Status) -> Style {
    [PLAIN, STRAY, ILLEGAL, ILLEGAL][status as usize]
}

fn instruction(instruction: &Instruction, page: &mut Page) {
    let (target, status, pieces) = (instruction.target(), instruction.status(), instruction.pieces());
    let forms: Vec<_> = instruction.forms().collect();
    let encoding = forms.first().map_or(String::new(), |form| format!("{}, ", form.encoding.trim_end_matches(" X")));
    page.line([cell(STRONG, instruction)]);
    let facts = format!("{target}, wave{}, {encoding}{}, ", target.wave.lanes(), words(instruction));
    page.line([(PLAIN, facts), cell(status_style(status), status.name())]);
    page.gap();
    let keys = diagram::keys(&pieces);
    (0..instruction.words().len()).for_each(|word| diagram::draw(word as u8, &pieces, &keys, page));
    if !forms.is_empty() {
        page.gap();
        let shown = pieces.iter().zip(keys).filter(|(piece, _)| piece.purpose != Purpose::Ignored || piece.stray != 0);
        let rows = shown.map(|(piece, key)| field(piece, key));
        page.table(&[headings(["", "BITS", "FIELD", "VALUE", "MEANING"])].into_iter().chain(rows).collect::<Vec<_>>());
    }
    let effects = [does(instruction), effects(instruction)].concat();
    if !effects.is_empty() {
        page.gap();
        page.table(&effects);
    }
    matrix::draw(instruction, true, page);
    for form in &forms {
        page.gap();
        kin(form, target, page);
    }
}

fn field(piece: &Piece, key: Option<char>) -> Vec<Cell> {
    let runs = piece.runs().map(|run| match run.len() {
        1 => run.start.to_string(),
        _ => format!("{}:{}", run.end - 1, run.start),
    });
    let style = style_of(piece);
    let meaning = match (piece.illegal, piece.stray) {
        (1.., _) => cell(ILLEGAL, format!("{} ! illegal", piece.meaning).trim_start()),
        (_, 1..) => cell(STRAY, format!("{} ~ stray", piece.meaning).trim_start()),
        _ => cell(style, &piece.meaning),
    };
    let bits = runs.collect::<Vec<_>>().join(",");
    vec![
        cell(style, key.unwrap_or(' ')),
        (style, bits),
        cell(style, &piece.name),
        (style, number(piece.value)),
        meaning,
    ]
}

fn labelled(label: &str, text: impl ToString) -> Vec<Cell> {
    vec![cell(STRONG, label), cell(PLAIN, text)]
}

fn does(instruction: &Instruction) -> Vec<Vec<Cell>> {
    let mut rows = Vec::new();
    for (line, variables) in meaning::of_instruction(instruction) {
        rows.push(labelled("does", line));
        rows.extend((!variables.is_empty()).then(|| labelled("where", variables.join(", "))));
    }
    rows.extend(meaning::duration(instruction).map(|duration| labelled("takes", duration)));
    rows
}

/// What it reads, writes, raises and waits for, and what is wrong with it.
fn effects(instruction: &Instruction) -> Vec<Vec<Cell>> {
    let target = instruction.target();
    let registers = |writes| -> Vec<_> {
        let name =
            |it: Access| format!("{}{}", it.registers.name(target), if it.implicit { " (implicit)" } else { "" });
        accessed(instruction, writes).into_iter().map(name).collect()
    };
    let raised = check::counters(instruction).into_iter().map(|counter| counter.name(target.processor).into());
    let waits = Waits::of(instruction);
    let awaited =
        waits.counts().map(|(counter, count)| format!("{} is at most {count}", counter.name(target.processor)));
    let lists = [
        ("reads", registers(false)),
        ("writes", registers(true)),
        ("raises", raised.collect()),
        ("waits until", awaited.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let notes = instruction.notes().into_iter().map(|note| {
        let style = if note.severity == Severity::Error { ILLEGAL } else { STRAY };
        vec![cell(style, note.severity.name()), cell(PLAIN, note)]
    });
    lists.map(|(label, items)| vec![cell(STRONG, label), (PLAIN, items.join(", "))]).chain(notes).collect()
}

/// The operation on each generation. The target's own row stands out.
fn kin(like: &Form, target: Target, page: &mut Page) {
    let mut rows = vec![headings(["", "NAME", "ENCODING", "OPCODE", "ON"])];
    for shared in generations::kin(like) {
        let (style, arrow) = if shared.processors.contains(&target.processor) { (STRONG, ">") } else { (PLAIN, " ") };
        rows.push(match &shared.value {
            Some(Form { mnemonic, encoding, opcode, .. }) => {
                let texts =
                    [arrow.into(), mnemonic.to_string(), encoding.clone(), number((*opcode).into()), shared.names()];
                texts.map(|text| (style, text)).into()
            }
            None => headings(["", "none", "", "", &shared.names()]),
        });
    }
    page.table(&rows);
}

fn mnemonic(mnemonic: Mnemonic, target: Target, page: &mut Page) {
    page.line([cell(STRONG, mnemonic), (PLAIN, format!(" on {target}, wave{}", target.wave.lanes()))]);
    let (forms, example) = (mnemonic.forms(target), mnemonic.example(target));
    if let Some(opcode) = mnemonic.opcode_on(target.processor) {
        let (line, clamped) = meaning::does(opcode, example.as_ref());
        let (clamped, duration) =
            (clamped.map(|it| labelled("with clamp", it)), example.as_ref().and_then(meaning::duration));
        page.gap();
        page.table(&Vec::from_iter(
            [labelled("does", line)].into_iter().chain(clamped).chain(duration.map(|it| labelled("takes", it))),
        ));
    }
    example.iter().for_each(|example| matrix::draw(example, false, page));
    for form in &forms {
        let (shown, implicit): (Vec<_>, Vec<_>) = form.operands.iter().partition(|operand| !operand.implicit);
        let names: Vec<_> =
            shown.iter().map(|it| if it.takes.contains([' ', '|']) { it.name } else { &it.takes }).collect();
        let (opcode, syntax) = (number(form.opcode.into()), format!("{} {}", form.name, names.join(", ")));
        page.gap();
        page.line([(STRONG, syntax)]);
        let labelled = |label: &str, text: String| vec![(FAINT, format!("    {label}")), (PLAIN, text)];
        let mut rows = vec![labelled("encoding", format!("{}, opcode {opcode}, {} bytes", form.encoding, form.size))];
        let variable = shown.iter().filter(|operand| names.contains(&operand.name) && operand.takes != operand.name);
        rows.extend(variable.map(|it| labelled(it.name, format!("{}, {}", usage(it), it.takes))));
        if !implicit.is_empty() {
            let uses: Vec<_> =
                implicit.iter().map(|operand| format!("{} is {}", operand.name, usage(operand))).collect();
            rows.push(labelled("implicit", uses.join(", ")));
        }
        // A list of choices has a line of its own.
        let (long, short): (Vec<_>, Vec<_>) =
            form.modifiers.iter().cloned().partition(|text| text.len() > 30 || text.contains(" | "));
        let lines = long.into_iter().chain(Some(short.join("  ")).filter(|line| !line.is_empty()));
        rows.extend(lines.enumerate().map(|(place, line)| labelled(if place == 0 { "modifiers" } else { "" }, line)));
        page.table(&rows);
    }
    if let Some(first) = forms.first() {
        page.gap();
        kin(first, target, page);
    }
}

fn matches(all: &[(Mnemonic, Target)], page: &mut Page) {
    let mut rows = Vec::new();
    for &(mnemonic, target) in all {
        let example = mnemonic.example(target);
        let summary = mnemonic.opcode_on(target.processor).map(|opcode| meaning::summary(opcode, example.as_ref()));
        let takes = example.as_ref().and_then(meaning::duration).map(|it| format!("; on {target} {it}"));
        let on = name_processors(|processor| spells(processor, mnemonic)).unwrap_or_default();
        rows.push(labelled(mnemonic.name(), summary.unwrap_or_default()));
        rows.push(vec![cell(PLAIN, ""), (FAINT, on + &takes.unwrap_or_default())]);
    }
    page.table(&rows);
}

fn rule(Rule { name, summary, .. }: &Rule, page: &mut Page) {
    let is_checked = Rule::find(name).is_ok();
    page.line([
        cell(STRONG, name),
        (PLAIN, format!(", a rule of `wavelens {}`", if is_checked { "check" } else { "run" })),
    ]);
    page.gap();
    let repair = labelled("to repair", "`check --fix` makes the edit that a finding's help names, if it names one");
    let change =
        labelled("to change", format!("`--allow {name}` drops its findings, and `--deny {name}` makes them errors"));
    page.table(&Vec::from_iter(
        [Some(labelled("finds", summary)), is_checked.then_some(repair), Some(change)].into_iter().flatten(),
    ));
}

fn directive(Directive { name, operands, summary, places }: &Directive, page: &mut Page) {
    page.line([cell(STRONG, name), (PLAIN, format!(" {operands}"))]);
    let places = places.iter().map(|place| labelled("    in `.amdhsa_kernel`", directive::describe(place)));
    page.table(&[vec![cell(PLAIN, "  "), cell(PLAIN, summary)]]);
    page.table(&Vec::from_iter(places));
}

fn usage(operand: &FormOperand) -> &'static str {
    match (operand.reads, operand.writes) {
        (true, true) => "read and written",
        (false, true) => "written",
        _ => "read",
    }
}

fn readings(readings: &[Shared<Reading>], page: &mut Page) {
    for shared in readings {
        page.table(&[vec![(STRONG, shared.names())]]);
        let Some(instructions) = &shared.value else {
            page.line([cell(FAINT, "    does not assemble")]);
            continue;
        };
        let row = |instruction: &Instruction| {
            let (status, words) = (instruction.status(), (FAINT, format!("    {}", words(instruction))));
            let reason = instruction.notes().into_iter().next().filter(|_| status == Status::Illegal);
            let text = match (status, reason) {
                (Status::Legal, _) => cell(PLAIN, instruction),
                (Status::Unknown, _) => cell(FAINT, "no instruction"),
                (_, Some(reason)) => (ILLEGAL, format!("{instruction} ; illegal: {}", reason.message)),
                (_, None) => (status_style(status), format!("{instruction} ; {}", status.name())),
            };
            vec![words, text]
        };
        page.table(&instructions.iter().map(row).collect::<Vec<_>>());
    }
    page.gap();
    page.line([cell(FAINT, "With `-t TARGET`, it is drawn field by field.")]);
}
