//! Damages real files in seeded ways, and fails if a command panics, dies of a signal or runs for too long.
//!
//! `cargo build --release && cargo run --release -p wavelens-cli --example damage -- [--count N] [--seed N] PATH…`

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use clap::Parser;
use fastrand::Rng;

const MEMORY_KIB: u64 = 2 << 20;
const TIME: Duration = Duration::from_secs(10);

const COMMANDS: [&str; 8] = [
    "ls case",
    "dis case",
    "check case",
    "report case -o -",
    "run case --grid 1 --block 64 --max-steps 100000",
    "run end.s -t gfx900 --grid 1 --block 1 -o buffers -- case",
    "check end.s -t gfx900 --baseline case",
    "dis --format source case -o case.s",
];

/// Send truncations and byte changes of real files through wavelens, under a cap of 2 GiB and ten seconds
#[derive(Parser)]
struct Arguments {
    /// Files, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How many damaged files to make
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The seed of the first one; each further one takes the next number
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Leave out files of more bytes
    #[arg(long, default_value_t = 1 << 20)]
    largest: u64,
    /// The program; by default, the one that was built with this example
    #[arg(long)]
    program: Option<PathBuf>,
    /// Where the files that cause a failure are kept
    #[arg(long, default_value = "target/damage")]
    keep: PathBuf,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    let mut files = Vec::new();
    arguments.paths.iter().try_for_each(|path| gather(path, arguments.largest, &mut files))?;
    files.sort();
    let program = arguments.program.unwrap_or(env::current_exe()?.with_file_name("../wavelens"));
    let program = program.canonicalize().map_err(|error| format!("{}: {error}", program.display()))?;
    let folder = tempfile::tempdir()?;
    let mut bench = Bench { program, folder: folder.path(), statuses: [0; 3], slowest: Duration::ZERO };
    let mut failures = 0;
    for seed in (0..arguments.count).map(|case| arguments.seed.wrapping_add(case)) {
        let random = &mut Rng::with_seed(seed);
        let file = random.choice(&files).ok_or("there is no file to damage")?;
        let bytes = damaged(fs::read(file)?, random);
        for fault in bench.faults(&bytes)? {
            let kept = arguments.keep.join(seed.to_string());
            fs::create_dir_all(&arguments.keep).and_then(|()| fs::write(&kept, &bytes))?;
            println!("{}, from {}: {fault}", kept.display(), file.display());
            failures += 1;
        }
    }
    let Bench { statuses: [done, found, refused], slowest, .. } = bench;
    println!("{} cases from {} files: {failures} failures", arguments.count, files.len());
    println!("{done} runs done, {found} with findings, {refused} refused; the slowest took {slowest:.2?}");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn gather(path: &Path, largest: u64, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let facts = fs::metadata(path).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    if facts.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| gather(&entry?.path(), largest, files));
    }
    files.extend((1..=largest).contains(&facts.len()).then(|| path.to_owned()));
    Ok(())
}

/// One case in five is cut short. The others get a few changes, half of them near the ends, where the tables are.
fn damaged(mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    let length = bytes.len();
    if random.u8(..5) == 0 {
        bytes.truncate(random.usize(..length));
        return bytes;
    }
    for _ in 0..1 << random.u8(..5) {
        let near = random.usize(..length.min(1536));
        let at = [near, length - 1 - near, random.usize(..length), random.usize(..length)][random.usize(..4)];
        let edge = [0, u64::MAX, u64::MAX >> 1, 1 << 31, 1 << random.u8(..64), length as u64][random.usize(..6)];
        match random.u8(..4) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            words => {
                let width = if words == 2 { 4 } else { 8 };
                let field = bytes[at / width * width..].iter_mut().take(width);
                field.zip(edge.to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
        }
    }
    bytes
}

struct Bench<'a> {
    program: PathBuf,
    folder: &'a Path,
    /// How many runs ended with each exit status that the program documents.
    statuses: [u64; 3],
    slowest: Duration,
}

impl Bench<'_> {
    /// What goes wrong when the commands read `bytes`.
    fn faults(&mut self, bytes: &[u8]) -> io::Result<Vec<String>> {
        let (source, mut faults) = (self.folder.join("case.s"), Vec::new());
        fs::write(self.folder.join("case"), bytes)?;
        fs::write(self.folder.join("end.s"), "s_endpgm\n")?;
        for command in COMMANDS {
            faults.extend(self.run(command)?);
        }
        // Where this case gave no source, that of an earlier one is left. The edit moves code.
        if let Ok(text) = fs::read_to_string(&source) {
            fs::write(&source, text.replacen("\ts_endpgm", "\ts_nop 0\n\ts_endpgm", 1))?;
            faults.extend(self.run("patch case case.s -o -")?);
        }
        Ok(faults)
    }

    fn run(&mut self, command: &str) -> io::Result<Option<String>> {
        let (messages, start) = (self.folder.join("messages"), Instant::now());
        let mut child = Command::new("sh")
            .args(["-c", &format!("ulimit -v {MEMORY_KIB} || exit 125; exec \"$0\" {command}")])
            .arg(&self.program)
            .current_dir(self.folder)
            .stdout(Stdio::null())
            .stderr(File::create(&messages)?)
            .spawn()?;
        while child.try_wait()?.is_none() && start.elapsed() < TIME {
            thread::sleep(Duration::from_micros(500) + start.elapsed() / 8);
        }
        self.slowest = self.slowest.max(start.elapsed());
        let Some(status) = child.try_wait()? else {
            child.kill().and_then(|()| child.wait())?;
            return Ok(Some(format!("`{command}` ran for over {TIME:?}")));
        };
        if let Some(count) = status.code().and_then(|code| self.statuses.get_mut(code as usize)) {
            *count += 1;
            return Ok(None);
        }
        let messages = String::from_utf8_lossy(&fs::read(messages)?).into_owned();
        let cause = &messages[messages.find("panicked at").unwrap_or(0)..];
        Ok(Some(format!("`{command}` ended with {status}: {:.240}", cause.replace('\n', " "))))
    }
}
