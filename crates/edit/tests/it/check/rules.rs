//! Each rule, on a program that breaks it and on the nearest that does not.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use wavelens_analysis::check::{Checker, Level, Rule};
use wavelens_isa::Severity;

use super::{assemble, faults, fix, found_by, options, text_of};

struct Case {
    name: String,
    options: wavelens_assembler::Options,
    good: String,
    /// The bad program, the rule that it breaks, the severity if it is fixed, and the line.
    bad: Option<(String, String, Option<String>, usize)>,
}

fn listed_cases() -> impl Iterator<Item = Case> {
    include_str!("rules.txt").split("\n== ").skip(1).map(|case| {
        let (heading, body) = case.split_once('\n').unwrap();
        let [target, lanes, rule, severity] = heading.split(' ').collect::<Vec<_>>()[..] else { panic!("{heading}") };
        let lines =
            |without: char| body.lines().filter(move |line| !line.is_empty() && !line.starts_with(['#', without]));
        let program = |without| {
            lines(without)
                .chain(["s_endpgm"])
                .map(|line| line.trim_start_matches(['+', '-', '!']).to_owned() + "\n")
                .collect()
        };
        let line = lines('+').position(|line| line[..2].contains('!')).unwrap() + 1;
        let bad = Some((program('+'), rule.into(), Some(severity.into()), line));
        Case { name: case.into(), options: options(target, lanes.parse().unwrap()), good: program('-'), bad }
    })
}

/// Those on the first line of a file.
fn stated_options(text: &str) -> Option<wavelens_assembler::Options> {
    let (target, lanes) = text.lines().next()?.strip_prefix("// target=")?.split_once(" wave=")?;
    Some(options(target, lanes.parse().ok()?))
}

fn filed_cases() -> impl Iterator<Item = Case> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/check/cases")).unwrap();
    files.filter_map(|file| {
        let name = file.unwrap().path().to_str()?.strip_suffix(".good.s")?.to_owned();
        let good = fs::read_to_string(format!("{name}.good.s")).unwrap();
        let bad = fs::read_to_string(format!("{name}.bad.s")).ok().map(|bad| {
            let (line, rule) = (1..)
                .zip(bad.lines())
                .find_map(|(number, line)| Some((number, line.split_once("// expect: ")?.1.to_owned())))
                .unwrap();
            (bad, rule, None, line)
        });
        Some(Case { name, options: stated_options(&good).unwrap(), good, bad })
    })
}

fn cases() -> impl Iterator<Item = Case> {
    listed_cases().chain(filed_cases())
}

#[test]
fn bad_programs_break_their_rule_and_good_ones_do_not() {
    let checker = Checker { unneeded: true, ..Checker::default() };
    let mut wrong = Vec::new();
    for Case { name, options, good, bad } in cases() {
        let in_good = found_by(&checker, &assemble(&options, &good));
        let is_wrong = |found: &super::Found| match good.contains("// may warn") {
            true => found.1 == Severity::Error,
            false => found.1 > Severity::Note || bad.as_ref().is_some_and(|bad| bad.1 == found.0),
        };
        if in_good.iter().any(is_wrong) {
            wrong.push(format!("{name}good: {in_good:?}"));
        }
        let Some((bad, rule, severity, line)) = bad else { continue };
        let in_bad = found_by(&checker, &assemble(&stated_options(&bad).unwrap_or(options), &bad));
        let is_as_severe =
            |found: Severity| severity.as_ref().map_or(found > Severity::Note, |severity| found.name() == severity);
        let is_found = in_bad.iter().any(|found| (found.0, found.2) == (&rule, line) && is_as_severe(found.1));
        if !is_found || in_bad.iter().any(|found| found.1 == Severity::Error && found.2 != line) {
            wrong.push(format!("{name}bad: {in_bad:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn repairs_leave_nothing_to_repair_and_add_no_more_than_the_good_program_has() {
    let beyond_repair =
        ["shift64-amount", "illegal-instruction", "unknown-instruction", "branch-target", "runs-off-end"];
    for Case { name, options, good, bad } in cases() {
        assert!(good.contains("// may warn") || text_of(&fix(&options, &good)) == good, "{name}");
        let Some((bad, rule, ..)) =
            bad.filter(|bad| !beyond_repair.contains(&&*bad.1) && !bad.0.contains("// no repair"))
        else {
            continue;
        };
        let fixed = fix(&options, &bad);
        assert_eq!(faults(&fixed.source), [], "{name}");
        let size = |source: &wavelens_edit::repair::Source| source.object().functions()[0].instructions().count();
        assert!(size(&fixed.source) <= size(&assemble(&options, &good)) + 1, "{rule}: {}", text_of(&fixed));
        assert_eq!(fix(&options, &text_of(&fixed)).edits, 0, "{name}");
    }
}

#[test]
fn a_denied_note_is_repaired() {
    let can_be_repaired = |rule: &str| !rule.starts_with("un") && rule != "excessive-wait";
    for Case { name, options, bad, .. } in listed_cases() {
        let Some((bad, rule, ..)) = bad.filter(|bad| bad.2.as_deref() == Some("note") && can_be_repaired(&bad.1))
        else {
            continue;
        };
        let checker = Checker { levels: vec![(Rule::find(&rule).unwrap(), Level::Deny)], ..Checker::default() };
        let fixed = assemble(&options, &bad).fix(&checker, &options, None).unwrap();
        assert!(fixed.edits > 0 && found_by(&checker, &fixed.source).is_empty(), "{name}");
    }
}

#[test]
fn every_rule_has_a_case_and_a_row_in_the_docs() {
    // These need a descriptor, and have tests of their own.
    let tested: BTreeSet<_> = cases()
        .filter_map(|case| Some(case.bad?.1))
        .chain(
            ["register-allocation", "metadata-mismatch", "unwritten-register", "argument-bounds", "first-clause"]
                .map(String::from),
        )
        .collect();
    let docs = include_str!("../../../../../docs/rules.md");
    for rule in Rule::all() {
        assert!(tested.contains(rule.name) && docs.contains(&format!("\n| `{}`", rule.name)), "{}", rule.name);
    }
}

#[test]
fn registers_must_lie_within_the_allocation() {
    let beyond = |line: &str| {
        let descriptor = ".rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 10\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel";
        let source = assemble(
            &options("gfx90a", 64),
            &format!(".globl k\n.type k,@function\nk: {line}\ns_endpgm\n{descriptor}"),
        );
        faults(&source)
            .first()
            .filter(|found| (found.0, found.2) == ("register-allocation", 3))
            .map(|found| found.1.name())
    };
    let lines = [
        "v_mov_b32 v7, 0",
        "v_mov_b32 v8, 0",
        "v_mov_b32 v16, 0",
        "v_accvgpr_write_b32 a0, v8",
        "v_accvgpr_write_b32 a7, 0",
        "v_accvgpr_write_b32 a8, 0",
        "s_mov_b64 vcc, s[8:9]",
        "s_mov_b64 vcc, s[14:15]",
        "s_mov_b32 s16, 0",
    ];
    assert_eq!(
        lines.map(beyond),
        [
            None,
            Some("warning"),
            Some("error"),
            Some("error"),
            None,
            Some("error"),
            None,
            Some("warning"),
            Some("error")
        ]
    );
}

#[test]
fn comments_set_levels_on_a_line_or_a_macro_call() {
    let source = "\
        .macro use r
          v_mov_b32 v0, \\r
        .endm
        global_load_dwordx4 v[4:7], v[2:3], off
        v_mov_b32 v0, v4 // wavelens: allow(missing-wait, valu-dpp) it is never read
        use v5 ; wavelens: allow(missing-wait)
        v_mov_b32 v0, v6 // wavelens: allow(valu-dpp)
        ds_write_b32 v0, v1
        s_barrier // wavelens: deny(barrier-pending)
        s_endpgm";
    let found = faults(&assemble(&options("gfx900", 64), source));
    assert_eq!(found, [("missing-wait", Severity::Error, 7), ("barrier-pending", Severity::Error, 9)]);
}

#[test]
fn a_warning_does_not_hide_an_error() {
    let source = "flat_load_dword v1, v[2:3]\ns_waitcnt vmcnt(0)\nds_read_b32 v4, v0\nv_mov_b32 v0, v1\nv_mov_b32 v0, v4\ns_endpgm";
    let found = faults(&assemble(&options("gfx900", 64), source));
    assert_eq!(found, [("missing-wait", Severity::Warning, 4), ("missing-wait", Severity::Error, 5)]);
}

#[test]
fn a_function_starts_with_every_sgpr_pair_marked_and_a_kernel_with_none() {
    let ending_in = |last| {
        faults(&assemble(
            &options("gfx1201", 32),
            &format!(".type f,@function\nf: s_mov_b32 s0, 1\nv_mov_b32 v0, s0\n{last}"),
        ))
    };
    assert_eq!(ending_in("s_setpc_b64 s[30:31]"), [("sgpr-wait-alu", Severity::Error, 3)]);
    assert_eq!(ending_in("s_endpgm"), []);
}

#[test]
fn a_kernel_goes_on_past_a_label_with_a_type() {
    let source = ".type a,@function\n.type b,@function\na: ds_read_b32 v1, v0\nb: v_mov_b32 v0, v1\ns_endpgm";
    assert_eq!(faults(&assemble(&options("gfx900", 64), source)), [("missing-wait", Severity::Error, 4)]);
}

#[test]
fn an_operand_that_m0_shifts_raises_no_error() {
    let source = "ds_read_b32 v4, v0\ns_set_gpr_idx_on s0, gpr_idx(SRC0)\nv_mov_b32 v1, v4\nv_mov_b32 v4, v1\ns_set_gpr_idx_off\ns_endpgm";
    let found = found_by(&Checker::default(), &assemble(&options("gfx900", 64), source));
    assert!(found.contains(&("unchecked", Severity::Note, 3)), "{found:?}");
    assert_eq!(
        found.iter().filter(|found| found.1 > Severity::Note).collect::<Vec<_>>(),
        [&("missing-wait", Severity::Error, 4)]
    );
}

#[test]
fn a_full_counter_is_a_note_before_gfx12_and_nothing_from_then_on() {
    let after = |target, read, later| {
        let source = format!("{read} v1, v0\n.rept {later}\n{read} v2, v0\n.endr\nv_mov_b32 v3, v1\ns_endpgm");
        found_by(&Checker::default(), &assemble(&options(target, 64), &source)).first().map(|found| found.1)
    };
    assert_eq!(
        [after("gfx900", "ds_read_b32", 14), after("gfx900", "ds_read_b32", 15)],
        [Some(Severity::Error), Some(Severity::Note)]
    );
    assert_eq!(
        [after("gfx1201", "ds_load_b32", 62), after("gfx1201", "ds_load_b32", 63)],
        [Some(Severity::Error), None]
    );
}
