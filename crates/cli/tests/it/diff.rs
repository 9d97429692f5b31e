//! `wavelens diff`

use serde_json::{Value, json};

use crate::program::{Run, assemble, fixtures, json_lines, kernel, run_in};

/// Each build is an archive, with a code object for each source.
fn diff_of_objects(builds: [&[String]; 2], flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, sources) in ["old", "new"].into_iter().zip(builds) {
        let mut archive = b"!<arch>\n".to_vec();
        for (number, source) in sources.iter().enumerate() {
            assemble(folder.path(), "member", "gfx1030", source);
            let member = std::fs::read(folder.path().join("member")).unwrap();
            let header =
                format!("{:16}{:12}{:6}{:6}{:8}{:<10}`\n", format!("{number}.co/"), 0, 0, 0, 644, member.len());
            archive.extend(header.bytes().chain(member));
        }
        std::fs::write(folder.path().join(name), archive).unwrap();
    }
    run_in(folder.path(), &[&["diff", "old", "new"], flags].concat(), b"")
}

fn diff(old: &str, new: &str, flags: &[&str]) -> Run {
    diff_of_objects([&[old.into()], &[new.into()]], flags)
}

/// Statements are divided by `|`.
fn k(name: &str, code: &str) -> String {
    kernel(name, &code.replace('|', "\n"), "")
}

/// The instructions that were removed and added, as `-text` and `+text`.
#[track_caller]
fn edits(old: &str, new: &str, flags: &[&str]) -> Vec<String> {
    let run = diff(old, new, &[flags, &["--format", "json"]].concat());
    assert_eq!((run.status, run.errors.as_str()), (i32::from(!run.out.is_empty()), ""));
    let show = |line: &Value| {
        format!("{}{}", if line["change"] == "added" { '+' } else { '-' }, line["text"].as_str().unwrap())
    };
    let changes = json_lines(&run.out);
    changes.iter().filter_map(|change| change["instructions"].as_array()).flatten().map(show).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_long_function_shows_only_its_edits() {
    let code = |edit: &str| {
        let line = |n: u32| format!("s_movk_i32 s0, {n}|{}", if n % 5000 == 3191 { edit } else { "" });
        k("k", &((0..20_000).map(line).collect::<String>() + "s_endpgm"))
    };
    assert_eq!(edits(&code(""), &code("s_nop 1|"), &[]), ["+s_nop 1"; 4]);
}

#[test]
fn a_library_is_the_same_as_itself() {
    assert_eq!(run_in(&fixtures("reading"), &["diff", "library.so", "library.so"], b"").ok(), "");
}

#[test]
fn one_patched_instruction_in_a_library_is_all_that_shows() {
    let mut library = std::fs::read(fixtures("reading").join("plain.dll")).unwrap();
    let ends = [0xbf81_0000_u32, 0xbfb0_0000].map(u32::to_le_bytes);
    let at = library.windows(4).position(|word| ends.iter().any(|end| word == end)).unwrap();
    library[at..at + 4].copy_from_slice(&0xbf80_0005_u32.to_le_bytes());
    let run = run_in(&fixtures("reading"), &["diff", "plain.dll", "-"], &library);
    let marked = run.out.lines().filter(|line| line.starts_with("- ") || line.starts_with("+ "));
    let marked: Vec<_> = marked.map(|line| (&line[..1], line.split('\t').nth(1).unwrap())).collect();
    assert_eq!((run.status, marked), (1, vec![("-", "s_endpgm"), ("+", "s_nop 5")]));
    assert!(run.out.contains("\n1 changed, 0 added, 0 removed, "), "{}", run.out);
}

#[test]
fn the_table_has_what_came_went_and_changed() {
    let old = k("same", "s_endpgm") + &k("gone", "s_endpgm") + &k("grown", "s_endpgm");
    let grown = kernel("grown", "v_mov_b32 v0, 0\ns_endpgm", ".amdhsa_private_segment_fixed_size 16");
    let new = k("fresh", "s_endpgm") + &grown + &k("same", "s_endpgm");
    let changes = json_lines(&diff(&old, &new, &["--format", "json"]).out);
    let kinds: Vec<_> = changes.iter().map(|change| json!([change["change"], change["name"]])).collect();
    assert_eq!(json!(kinds), json!([["added", "fresh"], ["changed", "grown"], ["removed", "gone"]]));
    let grown = &changes[1];
    assert_eq!(json!([grown["old"]["scratch"], grown["new"]["scratch"], grown["new"]["size"]]), json!([0, 16, 8]));
    assert_eq!(grown["descriptor"], json!([{"directive": ".amdhsa_private_segment_fixed_size", "old": 0, "new": 16}]));

    let text = diff(&old, &new, &["--brief"]).out;
    assert!(
        text.contains(" 0→16 ")
            && text.contains(" +1 valu ")
            && text.ends_with("\n1 changed, 1 added, 1 removed, 1 unchanged\n"),
        "{text}"
    );
    assert_eq!(diff(&old, &new, &["-k", "same"]).ok(), "");
    assert_eq!(json_lines(&diff(&old, &new, &["-k", "gon", "--format", "json"]).out).len(), 1);
    assert!(diff(&old, &new, &["-k", "absent"]).refused().contains("no function has `absent` in its name"));
}

#[test]
fn moved_addresses_and_labels_are_no_change() {
    let build = |before: &str, inside: &str| {
        let code = format!(
            "top: s_cbranch_scc0 out|{inside}|s_getpc_b64 s[4:5]|s_add_u32 s4, s4, table@rel32@lo+4|\
             s_addc_u32 s5, s5, table@rel32@hi+12|s_cbranch_vccz top|out: s_endpgm"
        );
        format!(".rodata\n{before}\n.type table,@object\ntable: .long 1\n.size table, 4\n{}", k("f", &code))
    };
    assert_eq!(edits(&build("", ""), &build(".zero 512", ""), &[]), NONE);
    assert_eq!(edits(&build("", ""), &build(".zero 512", "s_nop 1"), &[]), ["+s_nop 1"]);
}

#[test]
fn another_destination_is_a_change() {
    let build = |first, second| {
        k("f", &format!("s_cbranch_scc0 {first}|s_cbranch_vccz {second}|s_nop 1|a: s_nop 2|b: s_endpgm"))
    };
    assert_eq!(edits(&build("a", "b"), &build("b", "a"), &[]).len(), 4);
    let call = |callee| {
        let callees = ".text\n.type g,@function\ng: s_setpc_b64 s[30:31]\n.type h,@function\nh: s_setpc_b64 s[30:31]\n";
        callees.to_owned() + &k("f", &format!("s_call_b64 s[30:31], {callee}|s_endpgm"))
    };
    assert_eq!(edits(&call("g"), &call("h"), &[]), ["-s_call_b64 s[30:31], g", "+s_call_b64 s[30:31], h"]);
}

#[test]
fn bits_that_the_hardware_ignores_are_a_change_on_request() {
    // Bit 13 of a scalar load means nothing.
    let [old, new] = ["0xf4000000", "0xf4002000"].map(|word| k("f", &format!(".long {word}, 0xfa000000|s_endpgm")));
    assert_eq!(edits(&old, &new, &[]), [""; 0]);
    let edits = edits(&old, &new, &["--stray-bits"]);
    assert!(edits.len() == 2 && edits[0][1..] != edits[1][1..], "{edits:?}");
}

#[test]
fn renamed_registers_are_ignored_on_request_but_other_values_are_not() {
    let build = |a, b, sum: &str| {
        k(
            "f",
            &format!(
                "v_mov_b32 {a}, 1|v_mov_b32 {b}, 2|v_sub_f32 {a}, {sum}|global_store_dword v[8:9], {a}, off|s_endpgm"
            ),
        )
    };
    let old = build("v1", "v2", "v1, v2");
    assert_eq!(edits(&old, &build("v5", "v1", "v5, v1"), &[]).len(), 8);
    assert_eq!(edits(&old, &build("v5", "v1", "v5, v1"), &["-r"]), NONE);
    let swapped = edits(&old, &build("v5", "v1", "v1, v5"), &["-r"]);
    assert_eq!(swapped, ["-v_sub_f32_e32 v1, v1, v2", "+v_sub_f32_e32 v5, v1, v5"]);
}

#[test]
fn a_repeated_name_goes_to_equal_code_first_and_then_in_order() {
    // A further kernel keeps whole code objects from being equal.
    let object = |nop, other| k("f", &format!("s_nop {nop}|s_endpgm")) + &k(other, "s_endpgm");
    let old = [object(1, "a"), object(2, "b"), object(3, "c")];
    let new = [object(3, "a"), object(4, "b"), object(5, "c")];
    let changes = json_lines(&diff_of_objects([&old, &new], &["--format", "json"]).out);
    let texts = |change: &Value| json!([change["instructions"][0]["text"], change["instructions"][1]["text"]]);
    assert_eq!(
        json!(Vec::from_iter(changes.iter().map(texts))),
        json!([["s_nop 1", "s_nop 4"], ["s_nop 2", "s_nop 5"]])
    );
}

#[test]
fn a_damaged_build_is_refused() {
    let library = std::fs::read(fixtures("reading").join("wave64.hsaco")).unwrap();
    let run = run_in(&fixtures("reading"), &["diff", "wave64.hsaco", "-"], &library[..library.len() / 2]);
    assert_eq!((run.status, run.out.as_str()), (2, ""));
}

#[test]
fn changed_data_is_a_change_but_moved_data_is_not() {
    let object = |name, words: &str| format!(".type {name},@object\n{name}: {words}\n.size {name}, . - {name}\n");
    let build = |data: &[&str]| format!(".rodata\n{}{}", data.concat(), k("f", "s_endpgm"));
    let changes = |old: &[&str], new: &[&str]| {
        let run = diff(&build(old), &build(new), &["--format", "json"]);
        assert_eq!(run.status, i32::from(!run.out.is_empty()), "{run:?}");
        let row = |it: &Value| json!([it["change"], it["name"], it["first_difference"]]);
        json!(Vec::from_iter(json_lines(&run.out).iter().map(row)))
    };
    let (a, b, other_a) = (object("a", ".long 1, 2"), object("b", ".long 3"), object("a", ".long 1, 0x102"));
    assert_eq!(changes(&[&a, &b], &[&b, ".p2align 5\n", &a]), json!([]));
    assert_eq!(changes(&[&a, &b], &[&other_a]), json!([["changed", "a", 5], ["removed", "b", null]]));
    assert_eq!(changes(&[".long 0, 7, 8\n"], &[".long 7, 8, 0\n"]), json!([["changed", ".rodata", 0]]));

    let pointer = |to| format!(".data\n{}", object("p", &format!(".quad 0, {to}")));
    assert_eq!(changes(&[&a, &b, &pointer("b")], &[&b, &a, &pointer("b")]), json!([]));
    assert_eq!(changes(&[&a, &b, &pointer("b")], &[&a, &b, &pointer("a")]), json!([["changed", "p", 8]]));

    let expected = "CHANGE   TARGET   SIZE  FROM  DATA\nchanged  gfx1030     8  +0x5  a\n\n\
                    0 changed, 0 added, 0 removed, 1 unchanged; data: 1 changed, 0 added, 0 removed\n";
    assert_eq!(diff(&build(&[&a]), &build(&[&other_a]), &[]).out, expected);
}

#[test]
fn a_changed_flow_of_values_shows_across_labels() {
    let build = |a, b, stored| {
        let code = format!("v_mov_b32 {a}, 1|v_mov_b32 {b}, 2|s_cbranch_scc0 .L1|v_not_b32 {a}, {a}|.L1:");
        k("f", &format!("{code}|global_store_dword v[8:9], {stored}, off|s_endpgm"))
    };
    let old = build("v1", "v2", "v1");
    assert_eq!(edits(&old, &build("v2", "v5", "v2"), &["-r"]), NONE);
    let wrong = edits(&old, &build("v1", "v2", "v2"), &["-r"]);
    assert_eq!(wrong, ["-global_store_dword v[8:9], v1, off", "+global_store_dword v[8:9], v2, off"]);
    // The lane's ID, which the kernel starts with, and a register that holds nothing.
    assert_eq!(edits(&build("v1", "v2", "v0"), &build("v1", "v2", "v7"), &["-r"]).len(), 2);
}

#[test]
fn a_value_for_other_lanes_or_for_a_callee_is_followed() {
    let branches =
        |first| k("f", &format!("v_mov_b32 {first}, 1|s_not_b64 exec, exec|v_mov_b32 v1, 2|ds_write_b32 v0, v1"));
    assert_eq!(edits(&branches("v1"), &branches("v2"), &["-r"]).len(), 2);
    let call = |argument| k("f", &format!("v_mov_b32 {argument}, 1|s_swappc_b64 s[30:31], s[4:5]|s_endpgm"));
    assert_eq!(edits(&call("v0"), &call("v1"), &["-r"]).len(), 2);
}

#[test]
fn a_moved_load_is_not_taken_for_another() {
    let load = |to, from| format!("ds_read_b32 {to}, {from}");
    let build = |loads: [String; 3], [a, b, c]: [&str; 3]| {
        let start = "v_add_nc_u32 v1, 4, v0|v_add_nc_u32 v2, 8, v0|v_add_nc_u32 v3, 12, v0";
        k("f", &format!("{start}|{}|s_waitcnt 0|v_fma_f32 v1, {a}, {b}, {c}|ds_write_b32 v0, v1", loads.join("|")))
    };
    let old = build([load("v4", "v1"), load("v5", "v2"), load("v6", "v3")], ["v4", "v5", "v6"]);
    let new = build([load("v7", "v2"), load("v8", "v3"), load("v9", "v1")], ["v9", "v7", "v8"]);
    assert_eq!(edits(&old, &new, &["-r"]), ["-ds_read_b32 v4, v1", "+ds_read_b32 v9, v1"]);
}

#[test]
fn one_kernel_is_compared_across_targets() {
    let folder = tempfile::tempdir().unwrap();
    assemble(folder.path(), "old.hsaco", "gfx1030", &k("f", "ds_read_b32 v1, v0|s_endpgm"));
    assemble(folder.path(), "new.hsaco", "gfx1100", &k("f", "ds_load_b32 v1, v0|s_nop 1|s_endpgm"));
    for builds in [&["old.hsaco", "new.hsaco"][..], &[".", ".", "-t", "gfx1030", "--new-target", "gfx1100"]] {
        let text = run_in(folder.path(), &[&["diff"], builds].concat(), b"").out;
        assert!(text.contains("changed  gfx1030→gfx1100") && text.contains("1 changed, 0 added, 0 removed"), "{text}");
        let hunk = text.split_once("@@\n").unwrap().1;
        assert_eq!(String::from_iter(hunk.lines().map(|line| &line[..1])), " + ");
    }
}

#[test]
fn lanes_that_dpp_leaves_and_indexed_registers_are_values_too() {
    let (start, store) = ("v_mov_b32 v1, 1|v_mov_b32 v2, 2", "global_store_dword v[8:9]");
    let shift = |to: &str| format!("{start}|v_mov_b32_dpp {to}, v0 row_shr:1|{store}, {to}, off|s_endpgm");
    let index = |to: &str| format!("v_mov_b32 {to}, 7|s_mov_b32 m0, 1|v_movrels_b32 v4, v1|{store}, v4, off|s_endpgm");
    for [old, new] in [["v1", "v2"].map(shift), ["v2", "v3"].map(index)] {
        assert_eq!(diff(&k("f", &old), &k("f", &new), &["-r"]).status, 1, "{new}");
    }
}

#[test]
fn values_are_followed_into_a_call_and_past_it() {
    let callee =
        |code: &str| format!(".text\n.type g,@function\ng:\n{}\ns_setpc_b64 s[30:31]\n", code.replace('|', "\n"));
    let build = |call: &str, body: &str, [one, two, stored]: [&str; 3]| {
        let set = format!("v_mov_b32 {one}, 1|v_mov_b32 {two}, 2|ds_write_b32 {one}, {two}");
        k("f", &format!("{set}|{call}|ds_write_b32 {stored}, {stored}|s_endpgm")) + &callee(body)
    };
    let (known, unknown) = ("s_call_b64 s[30:31], g", "s_swappc_b64 s[30:31], s[4:5]");
    let differs = |call, body, old, new| !edits(&build(call, body, old), &build(call, body, new), &["-r"]).is_empty();
    for call in [known, unknown] {
        // Kept in a register that the callee may overwrite, and does not.
        assert!(differs(call, "s_nop 0", ["v5", "v6", "v5"], ["v6", "v5", "v5"]), "{call}");
        // An argument that the caller uses too.
        assert!(differs(call, "ds_write_b32 v1, v1", ["v1", "v40", "v40"], ["v41", "v40", "v40"]), "{call}");
        // Moved to a register that the callee overwrites.
        assert!(differs(call, "v_mov_b32 v32, 0", ["v40", "v41", "v40"], ["v32", "v41", "v32"]), "{call}");
        assert!(!differs(call, "s_nop 0", ["v40", "v41", "v40"], ["v42", "v40", "v42"]), "{call}");
    }
    assert!(!differs(known, "v_mov_b32 v1, 0", ["v5", "v6", "v5"], ["v7", "v5", "v7"]));
    let result = |to: &str| k("f", "s_endpgm") + &callee(&format!("v_not_b32 {to}, v0|ds_write_b32 {to}, {to}"));
    assert_eq!(diff(&result("v0"), &result("v1"), &["-r"]).status, 1);
}

#[test]
fn a_symbol_that_looks_like_a_register_is_not_renamed() {
    let build = |name| {
        k(
            "k",
            &format!(
                "s_getpc_b64 s[4:5]|s_add_u32 s4, s4, {name}@rel32@lo+4|s_addc_u32 s5, s5, {name}@rel32@hi+12|s_endpgm"
            ),
        ) + ".data\n.type a1,@object\n.type a2,@object\na1: .long 1\na2: .long 2\n.size a1, 4\n.size a2, 4"
    };
    assert_eq!(diff(&build("a1"), &build("a2"), &["-r"]).status, 1);
    assert_eq!(diff(&build("a1"), &build("a1"), &["-r"]).status, 0);
}

#[test]
fn a_closed_pipe_hides_neither_a_difference_nor_a_late_error() {
    let folder = tempfile::tempdir().unwrap();
    let build = |name, code| assemble(folder.path(), name, "gfx900", &k("k", code));
    build("a", "s_endpgm");
    build("b", "s_load_dword s4, s[0:1], 0|s_mov_b32 s5, s4|s_endpgm");
    build("c", "v_mov_b32 v0, 0|v_mov_b32 v100, 0|s_endpgm");
    for words in ["diff a b", "check -W missing-wait -A unwritten-register --format json b b b b b b b b c -j 1"] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = std::process::Command::new(crate::program::PROGRAM);
        let done = command.args(words.split(' ')).current_dir(&folder).stdout(closed).output().unwrap();
        assert_eq!(done.status.code(), Some(1), "{done:?}");
    }
}
