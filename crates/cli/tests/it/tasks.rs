//! The commands of the task pages run as they stand.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::program::PROGRAM;

#[test]
fn every_task_page_works() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let programs = Path::new(PROGRAM).parent().unwrap().to_owned();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut blocks = 0;
    for page in fs::read_dir(root.join("docs/tasks")).unwrap().map(|entry| entry.unwrap().path()) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("examples")).unwrap();
        fs::copy(root.join("examples/saxpy.hsaco"), folder.path().join("examples/saxpy.hsaco")).unwrap();
        for block in fs::read_to_string(&page).unwrap().split("```").filter_map(|part| part.strip_prefix("sh\n")) {
            let done =
                Command::new("sh").args(["-ec", block]).current_dir(&folder).env("PATH", &path).output().unwrap();
            assert!(done.status.success(), "{}:\n{block}{}", page.display(), String::from_utf8_lossy(&done.stderr));
            blocks += 1;
        }
    }
    assert!(blocks > 10);
}
