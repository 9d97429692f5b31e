//! `dis --at`, inlined callers, and the names that ROCm gives to code objects.

use std::process::Command;

use serde_json::{Value, json};

use super::run;
use crate::program::{fixtures, json_lines, run_in};

/// As `llvm-symbolizer` has them.
#[test]
fn two_loads_through_one_function_have_their_own_callers() {
    let lines = |address: &str| {
        let found =
            json_lines(&run(fixtures("answers"), &format!("dis inlined.hsaco --format json --at {address}")).ok());
        let frames = found[0]["frames"].as_array().unwrap();
        json!([found.len(), Vec::from_iter(frames.iter().map(|it| json!([it["function"], it["line"]])))])
    };
    assert_eq!(lines("0x1760"), json!([1, [["_Z5fetchPKfi", 3], ["_Z3rowPKfPKii", 4], ["gather", 8]]]));
    assert_eq!(lines("176c"), json!([1, [["_Z5fetchPKfi", 3], ["gather", 9]]]));
    let listing = run(fixtures("answers"), "dis inlined.hsaco --lines").ok();
    assert!(listing.contains(";   inlined at inlined.hip:4, at inlined.hip:8\n"), "{listing}");
}

#[test]
fn an_address_shows_the_code_around_it() {
    let text = run(fixtures("answers"), "dis inlined.hsaco --base 0x7f0000000000 --at 0x7f0000001760 -C 1").ok();
    assert_eq!(text.lines().filter(|line| line.starts_with('\t')).count(), 3, "{text}");
    for part in ["gather+0x60", "inlined.hip:8:13 in gather", "float a = row(p, idx, i);", "057f0000 ; <== here"] {
        assert!(text.contains(part), "{text}");
    }
    // Digits alone: as a script and as a listing write the address.
    for address in ["5984", "1760"] {
        assert_eq!(run(fixtures("answers"), &format!("dis inlined.hsaco --at {address} -C 1")).ok(), text);
    }
    assert!(run(fixtures("answers"), "dis inlined.hsaco --at 0x7f0000001760").refused().contains("`--base`"));
    assert!(run(fixtures("answers"), "dis inlined.hsaco --at 0x10 --base 0x20").refused().contains("below the load"));
}

#[test]
fn digits_that_fit_twice_are_refused() {
    let code = "s_nop 0\n".repeat(32);
    let errors = run_in(&fixtures("answers"), &["dis", "-t", "gfx900", "-", "--at", "16"], code.as_bytes()).refused();
    assert!(errors.contains("both 0x16 and 0x10"), "{errors}");
}

#[test]
fn several_objects_are_listed_by_names_that_choose_one() {
    let folder = tempfile::Builder::new().prefix("a b#").tempdir().unwrap();
    let object = std::fs::read(fixtures("answers").join("inlined.hsaco")).unwrap();
    let member = |name| format!("{name:16}{:12}{:6}{:6}{:8}{:<10}`\n", 0, 0, 0, 644, object.len()).into_bytes();
    let archive = [&b"!<arch>\n"[..], &member("a.co/"), &object, &member("b.co/"), &object].concat();
    std::fs::write(folder.path().join("lib.a"), archive).unwrap();

    let kernels = json_lines(&run(&folder, "ls lib.a --format json").ok());
    let (text, uri) = (run(&folder, "dis lib.a --at 0x1760").ok(), kernels[1]["uri"].as_str().unwrap());
    assert_eq!(kernels[1]["object_offset"], 8 + 60 + object.len() + 60);
    assert!(text.starts_with("; 2 places") && text.contains(uri), "{text}");
    let found = json_lines(&run(".", &format!("dis {uri} --at 0x1760 --format json")).ok());
    assert_eq!((found.len(), &found[0]["uri"], &found[0]["function_offset"]), (1, &json!(uri), &json!(0x60)));

    assert!(run(".", &format!("ls {uri}0")).refused().contains("the file has only"));
    assert!(run(".", &format!("ls {uri}&sise=1")).refused().contains("`sise=1` is neither"));
    assert!(run(".", "ls memory://12#offset=0x7f00&size=64").refused().contains("loaded from memory"));
}

#[test]
#[ignore = "needs clang-22 and llvm-symbolizer-22"]
fn frames_are_those_of_llvm_symbolizer() {
    let (folder, mut inlined) = (tempfile::tempdir().unwrap(), 0);
    let object = folder.path().join("k.hsaco");
    for flags in ["-O2 -g", "-O2 -gdwarf-4", "-O2 -gline-tables-only", "-O2 -g -gz", "-O0 -g"] {
        let usual = "-x hip -nogpuinc -nogpulib -B/usr/lib/llvm-22/bin --cuda-device-only --no-gpu-bundle-output";
        let mut clang = Command::new("clang-22");
        clang.args(usual.split(' ')).args(flags.split(' ')).arg("--offload-arch=gfx1100");
        assert!(clang.arg(fixtures("answers").join("inlined.hip")).arg("-o").arg(&object).status().unwrap().success());
        let ours = json_lines(&run(&folder, "dis k.hsaco --lines --format json").ok());
        let mut symbolizer = Command::new("llvm-symbolizer-22");
        symbolizer.args(["--no-demangle", "--output-style=JSON", "--obj"]).arg(&object);
        let output = symbolizer.args(ours.iter().map(|line| line["address"].to_string())).output().unwrap();
        let theirs: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(theirs) {
            let frame = |it: &Value| {
                let column = if it["Line"] == 0 { &json!(0) } else { &it["Column"] };
                json!({"function": it["FunctionName"], "source": it["FileName"], "line": it["Line"], "column": column})
            };
            let expected = Vec::from_iter(theirs["Symbol"].as_array().unwrap().iter().map(frame));
            inlined += expected.len() - 1;
            assert_eq!(ours["frames"], json!(expected), "{flags}: {}", ours["address"]);
        }
    }
    assert!(inlined > 20);
}
