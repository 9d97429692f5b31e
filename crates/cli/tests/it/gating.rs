//! What makes `check` a gate: merged findings, paths, levels, summaries, baselines and fingerprints.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use wavelens::check::Checker;
use wavelens::{Code, Input, ReadOptions};

use crate::program::{Run, fixtures, json_lines, kernel, run_in};

const UNWAITED: &str = "ds_read_b32 v1, v0\nv_not_b32 v2, v1\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Folder {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// Writes a function `k` with this body.
    fn function(&self, name: &str, body: &str) -> &Folder {
        self.write(name, format!(".globl k\n.type k,@function\nk:\n{body}s_endpgm\n"))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, line: &str) -> Run {
        run_in(self.0.path(), &Vec::from_iter(line.split(' ')), b"")
    }

    fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check -t gfx942 {arguments}"))
    }

    /// Saves the baseline `known`.
    fn save(&self, arguments: &str) {
        let run = self.check(&format!("{arguments} --save-baseline known"));
        assert!(run.status == 0 && run.out.is_empty() && run.errors.starts_with("saved: a baseline of"), "{run:?}");
    }

    fn findings(&self, arguments: &str) -> Vec<Value> {
        json_lines(&self.check(&format!("--format json {arguments}")).out)
    }
}

fn errors_in(source: &str) -> Vec<Value> {
    Folder::new().write("k.s", source.to_owned() + "s_endpgm\n").findings("--min-severity error k.s")
}

fn each(values: &Value, key: &str) -> Value {
    values.as_array().unwrap().iter().map(|value| value[key].clone()).collect()
}

#[test]
fn uses_that_one_wait_would_mend_are_one_finding() {
    let loads = "ds_read_b32 v1, v0\nds_read_b32 v2, v0\nds_read_b32 v3, v0\nds_read_b32 v4, v0\n";
    let uses = "v_not_b32 v1, v1\nds_read_b32 v5, v0\nv_not_b32 v2, v2\nv_not_b32 v3, v3\n";
    let [found] = &errors_in(&format!("{loads}{uses}"))[..] else { panic!() };
    assert_eq!((&found["line"], each(&found["merged"], "line")), (&json!(5), json!([7, 8])));
    // Before line 5, only the load of v4 may stay pending.
    assert_eq!(found["help"], "insert `s_waitcnt lgkmcnt(1)` before it");
    assert!(found["message"].as_str().unwrap().ends_with("(and 2 more that the same repair mends)"));
    assert!(errors_in(&format!("{loads}s_waitcnt lgkmcnt(1)\n{uses}")).is_empty());
}

#[test]
fn uses_that_need_a_wait_each_stay_apart() {
    let two = "ds_read_b32 v1, v0\nds_read_b32 v2, v0\nv_not_b32 v1, v1\n";
    for second in [
        "ds_read_b32 v3, v0\nv_not_b32 v3, v3\n",
        "s_waitcnt lgkmcnt(1)\nv_not_b32 v2, v2\n",
        "s_branch join\nother: ds_read_b32 v2, v0\njoin: v_not_b32 v2, v2\n",
    ] {
        let entry = if second.contains("other") { "s_cbranch_execz other\n" } else { "" };
        assert_eq!(errors_in(&format!("{entry}{two}{second}")).len(), 2, "{second}");
    }
}

#[test]
fn uses_on_both_sides_of_a_branch_get_their_wait_before_it() {
    let source = "ds_read_b32 v1, v0\ns_cbranch_execz else\nv_not_b32 v2, v1\ns_endpgm\nelse: v_not_b32 v3, v1\n";
    let [found] = &errors_in(source)[..] else { panic!() };
    assert_eq!((each(&found["merged"], "line"), each(&found["repair"], "line")), (json!([5]), json!([2])));
}

/// Loads, uses, waits and branches forward, at random. Each label has a line of its own.
fn random_program(random: &mut fastrand::Rng) -> Vec<String> {
    let mut lines = Vec::new();
    for block in 0..4 {
        for _ in 0..random.usize(2..9) {
            let (register, count) = (random.u32(2..9), random.u32(0..4));
            lines.push(match random.u32(0..12) {
                0..3 => format!("ds_read_b32 v{register}, v0"),
                3..5 => format!("global_load_dword v{register}, v[0:1], off"),
                5 => format!("s_load_dword s{register}, s[0:1], 0"),
                6 => format!("v_add_u32 v9, s{register}, v{}", count + 2),
                7 => format!("s_waitcnt {}({count})", ["vmcnt", "lgkmcnt"][random.usize(0..2)]),
                _ => format!("v_not_b32 v9, v{register}"),
            });
        }
        lines.push(format!("s_cbranch_execz .L{}", random.u32(block..4)));
        lines.extend((random.u32(0..3) == 0).then(|| "s_endpgm".into()));
        lines.push(format!(".L{block}:"));
    }
    lines.push("s_endpgm\n".into());
    lines
}

#[test]
fn the_repair_of_a_merged_finding_mends_all_of_it() {
    let options = ReadOptions { target: Some("gfx942".parse().unwrap()), ..ReadOptions::default() };
    let missing_waits = |lines: &[String]| {
        let code = Code::of_input(Input::from_bytes("k.s", lines.join("\n")), options.clone());
        let found = code.check(&Checker::default()).unwrap().into_iter().map(|(finding, _)| finding);
        Vec::from_iter(found.filter(|finding| finding.diagnostic.rule == "missing-wait"))
    };
    let (mut random, mut merged) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let program = random_program(&mut random);
        let (found, mut repaired) = (missing_waits(&program), program.clone());
        merged += found.iter().map(|finding| finding.merged.len()).sum::<usize>();
        // Each wait goes in whole, also where it would replace a weaker one.
        for (_, place, waits) in found.iter().flat_map(|finding| &finding.repair) {
            repaired[place.position.unwrap().0 - 1].insert_str(0, &(waits.join("\n") + "\n"));
        }
        assert!(missing_waits(&repaired).is_empty(), "{}\nbecame\n{}", program.join("\n"), repaired.join("\n"));
    }
    assert!(merged > 50, "{merged}");
}

#[test]
fn a_pair_under_two_rules_is_one_finding() {
    let [found] = &errors_in("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0\nv_not_b32 v3, v3\n")[..] else {
        panic!()
    };
    let mut rules = [&found["rule"], &found["merged"][0]["rule"]].map(|rule| rule.as_str().unwrap());
    rules.sort_unstable();
    assert_eq!(rules, ["mfma-result-read", "mfma-result-write"]);
}

#[test]
fn the_expansions_of_one_statement_are_one_finding() {
    let [found] = &errors_in(&format!(".rept 5\n{UNWAITED}.endr\n"))[..] else { panic!() };
    assert!(found["message"].as_str().unwrap().ends_with("(and in 4 more expansions)"), "{found}");
    assert_eq!(errors_in(&UNWAITED.repeat(5)).len(), 5);
}

#[test]
fn a_path_has_its_length_its_labels_and_the_branches_that_decide_it() {
    let folder = Folder::new();
    let body = "ds_read_b32 v1, v0\ns_cbranch_execz end\nspin: s_cbranch_vccz spin\ns_cbranch_scc0 safe\ns_branch use\n\
        safe: s_waitcnt lgkmcnt(0)\nuse: v_not_b32 v2, v1\nend: ";
    folder.write("k.s", format!("{body}s_endpgm\n")).run("asm -t gfx942 k.s --no-check --format raw -o k.bin").ok();
    let expected = "\
error[missing-wait]: v_not_b32 reads v1 before ds_read_b32 is sure to have written it
  --> k.bin, gfx942
 0 | ds_read_b32 v1, v0    <- this writes v1, 5 instructions earlier
10 | s_cbranch_scc0 .L18   <- this branch is not taken
14 | s_branch .L1c         <- this branch is taken
1c | v_not_b32_e32 v2, v1  <- here
   = help: insert `s_waitcnt lgkmcnt(0)` before it

";
    assert_eq!(folder.check("k.bin").out, expected);
    assert_eq!(folder.findings("k.s")[0]["distance"], 5);
}

#[test]
fn rules_become_warnings_and_small_findings_are_left_out() {
    let folder = Folder::new();
    folder.function("k.s", &format!("{UNWAITED}v_not_b32 v3, v1\nds_write_b32 v0, v0\ns_barrier\n"));
    let severities = |flags: &str| each(&folder.findings(&format!("{flags} k.s")).into(), "severity");
    assert_eq!(severities("--min-severity note"), json!(["error", "note"]));
    assert_eq!(severities("--warn missing-wait,barrier-pending"), json!(["warning", "warning"]));
    assert_eq!(severities("--min-severity Warning"), json!(["error"]));
    assert_eq!(folder.check("--format json --warn missing-wait --min-severity error k.s").ok(), "");
    assert!(folder.check("--warn missing-wait --deny missing-wait k.s").refused().contains("both denied and"));
    folder.function("k.s", "ds_read_b32 v1, v0\nv_not_b32 v2, v1 // wavelens: warn(missing-wait)\n");
    assert_eq!(severities("--deny missing-wait"), json!(["warning"]));
}

#[test]
fn text_is_a_summary_past_a_screenful_of_files() {
    let folder = Folder::new();
    let names = Vec::from_iter((10..35).map(|number| format!("{number}.s")));
    names.iter().for_each(|name| _ = folder.function(name, UNWAITED));
    folder.function("12.s", &format!("{UNWAITED}{UNWAITED}ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n"));
    let (few, many) = (names[..24].join(" "), names.join(" "));
    let shown = |arguments: &str| folder.check(arguments).out.matches("error[missing-wait]: v_").count();
    assert_eq!([shown(&few), shown(&many), shown(&format!("--no-summary {many}"))], [26, 1, 27]);
    let run = folder.check(&many);
    let table = "\
error[missing-wait]: 27 findings in 25 files
findings  files  pattern                      example
      26     25  ds_read_b32, then v_not_b32  10.s:5
       1      1  ds_read_b32, then v_mov_b32  12.s:9
";
    assert!(run.status == 1 && run.out.starts_with(table) && run.errors.contains("--no-summary"), "{run:?}");
    assert_eq!(folder.findings(&many).len(), 27);
    let groups = folder.findings("--summary 12.s");
    assert_eq!(each(&groups.clone().into(), "count"), json!([2, 1]));
    assert_eq!((&groups[1]["at"], &groups[1]["example"]), (&json!("v_mov_b32"), &folder.findings("12.s")[2]));
    assert!(folder.check("--summary --format sarif 12.s").refused().contains("not SARIF"));
}

#[test]
fn a_baseline_survives_code_that_moves_and_lets_no_new_fault_pass() {
    let folder = Folder::new();
    folder.function("k.s", UNWAITED).save("k.s");
    let new_in = |name: &str, body: &str| {
        let found = folder.function(name, body).findings(&format!("--baseline known {name}"));
        each(&found.into(), "line")
    };
    assert_eq!(new_in("k.s", &format!("s_nop 0\n{}", UNWAITED.replace("v0\n", "v0 offset:8\ns_nop 0\n"))), json!([]));
    fs::remove_file(folder.0.path().join("k.s")).unwrap();
    assert_eq!(new_in("renamed.s", UNWAITED), json!([]));
    assert_eq!(new_in("k.s", &format!("ds_read_b32 v3, v0\nv_not_b32 v2, v3\n{UNWAITED}")), json!([5]));
    assert_eq!(new_in("k.s", &UNWAITED.replace("v1", "v7")), json!([5]), "one was mended, and another made");
    assert_eq!(new_in("k.s", &UNWAITED.repeat(2)), json!([7]));
    assert!(folder.check("--baseline known k.s").out.contains("the baseline has 1 like it"));
    let merged = "ds_read_b32 v1, v0\nds_read_b32 v3, v0\nv_not_b32 v2, v1\nv_not_b32 v2, v3\n";
    assert_eq!(new_in("k.s", merged), json!([6]), "a new fault is merged into a known one");
    assert_eq!(folder.check("--baseline known k.s").status, 1);

    let mended = folder.function("k.s", "").check("--baseline known k.s");
    assert!(mended.status == 0 && mended.errors.contains("the baseline has 1 fault that"), "{mended:?}");
    folder.function("k.s", UNWAITED).run("asm -t gfx942 k.s --no-check -o k.co").ok();
    assert_eq!(folder.run("check -t gfx90a --baseline known k.s").status, 1);
    assert!(folder.check("--baseline known k.co").errors.contains("0 errors"));
    assert_eq!(folder.check("--baseline known k.co k.s").status, 1);
}

/// Saves a baseline without the lines that start with `+` and with those that start with `-`, and gives the rule and
/// the instruction of each error that is new after the change.
fn new_after(target: &str, change: &str) -> Vec<String> {
    let (folder, check) = (Folder::new(), format!("check -t {target} k.s --format json --min-severity error"));
    let write = |left_out: char| {
        let lines = change.lines().map(str::trim).filter(|line| !line.starts_with(left_out));
        folder.function("k.s", &String::from_iter(lines.map(|line| format!("{}\n", line.trim_matches(['+', '-'])))))
    };
    assert_eq!(write('+').run(&check).status, 1, "{change}");
    folder.run(&format!("{check} --save-baseline known"));
    assert_eq!(folder.run(&format!("{check} --baseline known")).ok(), "");
    let run = write('-').run(&format!("{check} --baseline known"));
    assert_eq!(run.status, i32::from(!run.out.is_empty()), "{run:?}");
    let word = |value: &Value| value.as_str().unwrap().split(' ').next().unwrap().replace("_e32", "");
    json_lines(&run.out).iter().map(|it| format!("{} {}", word(&it["rule"]), word(&it["text"]))).collect()
}

#[test]
fn the_repair_of_a_known_missing_wait_hides_no_new_one() {
    for (a, b, load_a, load_b, wait) in [
        ("v2", "v3", "global_load_dword v2, v[0:1], off", "global_load_dword v3, v[0:1], off", "vmcnt(0)"),
        ("s2", "s3", "s_load_dword s2, s[0:1], 0", "s_load_dword s3, s[0:1], 4", "lgkmcnt(0)"),
        ("v2", "v3", "ds_read_b32 v2, v0", "ds_read_b32 v3, v0", "lgkmcnt(0)"),
    ] {
        let (use_a, use_b) = (format!("v_not_b32 v8, {a}"), format!("v_mov_b32 v9, {b}"));
        let (at_a, at_b) = (["missing-wait v_not_b32"], ["missing-wait v_mov_b32"]);
        let new = |change: String| new_after("gfx942", &change);
        assert_eq!(new(format!("{load_b}\n{load_a}\n{use_a}\n+{use_b}\n+{use_b}")), at_b);
        assert_eq!(new(format!("{load_b}\n{load_a}\n{use_a}\n-s_waitcnt {wait}\n{use_b}")), at_b);
        assert_eq!(new(format!("{load_b}\n-s_waitcnt {wait}\n{load_a}\n{use_a}\n{use_b}")), at_b);
        assert_eq!(new(format!("{load_a}\n{use_a}\n+v_mov_b32 v9, {a}")), at_b);
        // A second load on a new path, and a new path from a load that was waited for.
        let other_path = format!("+s_cbranch_execz old\n+{load_a}\n+s_branch use\nold: {load_a}\nuse: {use_a}");
        assert_eq!(new(other_path), at_a);
        assert_eq!(new(format!("{load_a}\n+s_cbranch_execz use\ns_waitcnt {wait}\n{load_a}\nuse: {use_a}")), at_a);
        // Mending one uncovers no other as new.
        assert_eq!(new(format!("{load_b}\n{load_a}\n-{use_a}\n{use_b}")), [""; 0]);
    }
}

#[test]
fn the_repair_of_a_known_hazard_hides_no_new_one() {
    let dpp = |name: &str, source: &str| format!("{name}_dpp v8, {source} row_shr:1");
    let (known, new) = (dpp("v_mov_b32", "v1"), dpp("v_not_b32", "v1"));
    assert_eq!(new_after("gfx942", &format!("v_mov_b32 v1, 0\n{known}\n+{new}")), ["valu-dpp v_not_b32_dpp"]);
    let other_path = format!("+v_mov_b32 v1, 1\n+s_cbranch_execz use\nv_mov_b32 v1, 0\nuse: {known}");
    assert_eq!(new_after("gfx942", &other_path), ["valu-dpp v_mov_b32_dpp"]);
    let expert = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2\nv_mov_b32 v2, 0\nv_mov_b32 v1, 0\nds_store_b32 v0, v1\n\
        +ds_store_b16 v0, v2";
    assert_eq!(new_after("gfx1201", expert), ["expert-mode ds_store_b16"]);
    let replay = "s_load_dword s8, s[0:1], 0\ns_load_dword s1, s[2:3], 0\n+s_load_dword s0, s[4:5], 0";
    assert_eq!(new_after("gfx942:xnack+", replay).len(), 1);
}

#[test]
fn a_known_use_of_a_bad_register_hides_no_new_one() {
    let descriptor = "s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n\
        .amdhsa_accum_offset 8\n.end_amdhsa_kernel\n.text";
    let new = |change: &str| new_after("gfx942", &format!("{change}\n{descriptor}"));
    assert_eq!(new("v_mov_b32 v20, 0\n+v_not_b32 v10, 0"), ["register-allocation v_not_b32"]);
    let stores = "global_store_dword v[2:3], v0, off\n+global_store_byte v[2:3], v0, off";
    assert_eq!(new(stores), ["unwritten-register global_store_byte"]);
}

#[test]
fn a_new_file_takes_only_the_findings_that_another_has_lost() {
    let folder = Folder::new();
    folder.function("m.s", UNWAITED).save("m.s");
    let failing = |files: &str| each(&folder.findings(&format!("--baseline known {files}")).into(), "file");
    folder.function("a.s", UNWAITED).function("z.s", UNWAITED);
    assert_eq!(failing("a.s m.s z.s"), json!(["a.s", "z.s"]));
    assert_eq!(failing("a.s"), json!(["a.s"]), "the old file is there, and is not checked");
    folder.write("m.s", ".globl other\nother: s_endpgm\n");
    assert_eq!(failing("a.s m.s"), json!([]));
    fs::remove_file(folder.0.path().join("m.s")).unwrap();
    assert_eq!(failing("a.s z.s"), json!(["z.s"]));
    fs::create_dir(folder.0.path().join("sub")).unwrap();
    folder.function("sub/m.s", UNWAITED);
    assert_eq!(failing("a.s sub/m.s"), json!(["a.s"]));
}

#[test]
fn a_branch_from_another_function_is_an_entry() {
    let function = |name: &str, body: &str| format!(".globl {name}\n.type {name},@function\n{name}:\n{body}s_endpgm\n");
    let flagged = "s_mov_b32 s4, 0\n.Lside: ds_read_b32 v1, v0\ns_cmp_eq_u32 s4, 0\ns_cbranch_scc1 .Lend\n\
        v_not_b32 v2, v1\n.Lend: ";
    let far = "s_getpc_b64 s[0:1]\n.Lpc: s_add_u32 s0, s0, .Lside-.Lpc\ns_addc_u32 s1, s1, -1\ns_setpc_b64 s[0:1]\n";
    for body in [flagged, &format!("s_endpgm\n.Lside: {UNWAITED}")] {
        assert!(errors_in(&(function("f", body) + &function("g", ""))).is_empty());
        for jump in ["s_branch .Lside\n", "s_cbranch_execz .Lside\n", far] {
            let found = errors_in(&(function("f", body) + &function("g", &format!("s_mov_b32 s4, 1\n{jump}"))));
            assert_eq!(each(&found.into(), "rule"), json!(["missing-wait"]), "{body}{jump}");
        }
    }
}

#[test]
fn a_baseline_keeps_files_and_severities_apart() {
    let folder = Folder::new();
    folder.function("a.s", UNWAITED).function("b.s", "").write("bare.s", format!("{UNWAITED}s_endpgm\n"));
    folder.save("a.s ./b.s bare.s");
    folder.function("b.s", UNWAITED).write("other.s", folder.read("bare.s"));
    let found = folder.findings("--baseline known ./a.s b.s bare.s other.s");
    assert_eq!(each(&found.into(), "file"), json!(["b.s", "other.s"]));
    assert_eq!(folder.check("--format json --baseline known --warn missing-wait a.s").ok(), "");
    folder.save("--warn missing-wait a.s");
    assert_eq!(folder.check("--baseline known a.s").status, 1);
}

/// The stored file was written by the first release with baselines. Never write it again.
#[test]
fn a_baseline_of_version_1_is_read_however_it_was_saved() {
    let stored = |name| fs::read_to_string(fixtures("checking").join(name)).unwrap();
    let (folder, baseline) = (Folder::new(), stored("version-1.baseline"));
    folder.write("known.s", stored("known.s"));
    assert_eq!(folder.check("known.s").status, 1);
    let (header, lines) = baseline.split_once('\n').unwrap();
    let reversed = format!("{header}\n\n{}", Vec::from_iter(lines.lines().rev()).join("\n"));
    let windows = format!("\u{feff}{}", baseline.replace('\n', "\r\n"));
    let utf_16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [baseline.as_bytes(), baseline.repeat(2).as_bytes(), reversed.as_bytes(), windows.as_bytes(), &utf_16]
    {
        let run = folder.write("known", saved).check("--baseline known known.s");
        assert!(run.status == 0 && run.out.is_empty() && !run.errors.contains("did not find"), "{run:?}");
    }
}

#[test]
fn a_bad_baseline_names_its_cause_and_no_other_file_is_replaced_by_one() {
    let folder = Folder::new();
    folder.function("k.s", UNWAITED).function("other.s", UNWAITED);
    let refusal = |text: &str| folder.write("known", text).check("--baseline known k.s").refused();
    assert!(refusal("s_nop 0\n").contains("known: this is no baseline"));
    assert!(refusal("{\"wavelens_baseline\":2}\n").contains("has version 2"));
    assert!(refusal("{\"wavelens_baseline\":1}\n\n<<<<<<< ours\n").contains("line 3: a merge has left a conflict"));
    assert!(refusal("{\"wavelens_baseline\":1}\n{\"file\":\"k.s\"}\n").contains("line 2: missing field `target`"));
    assert!(folder.check("--baseline absent k.s").refused().contains("absent"));

    let (source, before) = (folder.read("k.s"), folder.read("known"));
    assert!(folder.check("--save-baseline k.s other.s").refused().contains("is no baseline"));
    assert!(folder.check("--save-baseline known k.s absent.s").refused().contains("absent.s"));
    assert_eq!((folder.read("k.s"), folder.read("known")), (source, before));
}

#[test]
fn fingerprints_differ_between_findings_and_stay_when_code_moves() {
    let folder = Folder::new();
    let fingerprints = |body: &str, flags: &str| {
        let log = folder.function("k.s", body).check(&format!("--format sarif {flags}k.s")).out;
        let results = &serde_json::from_str::<Value>(&log).unwrap()["runs"][0]["results"];
        each(&each(results, "partialFingerprints"), "primaryLocationLineHash")
    };
    let both = fingerprints(&UNWAITED.repeat(2), "");
    assert!(both[0].is_string() && both[0] != both[1], "{both}");
    assert_eq!(fingerprints(&format!("s_nop 0\n{UNWAITED}s_nop 0\n{UNWAITED}"), ""), both);
    folder.function("k.s", UNWAITED).save("k.s");
    assert_eq!(fingerprints(&UNWAITED.repeat(2), "--baseline known "), json!([both[1]]));
}

#[test]
fn a_known_hazard_is_new_once_its_gap_shrinks() {
    let folder = Folder::new();
    let with_gap = |nops: usize| {
        let gap = "s_nop 0\n".repeat(nops);
        folder.function("k.s", &format!("v_readfirstlane_b32 s4, v0\n{gap}buffer_load_dword v1, off, s[0:3], s4\n"))
    };
    with_gap(3).save("k.s");
    let status = |nops| with_gap(nops).check("k.s --baseline known").status;
    assert_eq!([2, 3, 4].map(status), [1, 0, 0]);
}

#[test]
fn the_programs_in_a_folder_are_checked() {
    let folder = Folder::new();
    folder.function("k.s", UNWAITED).write("host.s", "movq %rax, %rbx\n");
    let [found] = &folder.findings("--min-severity error .")[..] else { panic!() };
    assert_eq!((&found["rule"], &found["line"]), (&json!("missing-wait"), &json!(5)));
}

#[test]
fn one_unwritten_register_hides_no_other() {
    let (folder, code) = (Folder::new(), "s_add_u32 s8, s9, s10\ns_cmp_eq_u32 s8, 0\ns_cbranch_scc0 0\ns_endpgm");
    folder.write("k.s", kernel("k", code, ".amdhsa_accum_offset 16"));
    let found = folder.findings("k.s").into_iter().filter(|finding| finding["rule"] == "unwritten-register");
    let text = String::from_iter(found.map(|finding| finding.to_string()));
    assert!(text.contains("\"s9\"") && text.contains("\"s10\""), "{text}");
}

#[test]
fn a_job_on_no_code_is_refused() {
    let code = Code::of_selections([], ReadOptions::default());
    assert!(code.check(&Checker::default()).is_err());
}
