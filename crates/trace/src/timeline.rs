//! The waves over time, in the JSON trace format that Perfetto opens.

use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use wavelens_base::Result;
use wavelens_base::json::{self, line};
use wavelens_isa::Text;

use super::bar::{Bar, HardwareId, Subject};
use super::profile::Profile;
use super::walk::shader_at;

/// A bar in the format's terms.
#[derive(Serialize)]
struct Slice<'a> {
    ph: &'static str,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    #[serde(flatten)]
    label: &'a Label,
}

/// What a slice is.
#[derive(Serialize)]
struct Label {
    cat: &'static str,
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
}

/// The format counts microseconds. A cycle is shown as a nanosecond.
fn microseconds(cycles: u64) -> f64 {
    cycles as f64 / 1000.0
}

impl Profile {
    /// Writes a process for each trace and a thread for each wave slot, with a slice for each wave and, inside it,
    /// for each instruction that took 100 cycles or more. It walks the traces again, so as not to hold the waves.
    pub fn write_timeline(&self, out: impl Write) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let (mut labels, mut text) = (FxHashMap::<Subject, Label>::default(), Text::new());
        write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        for (process, trace) in (1..).zip(&self.traces) {
            let name = json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": trace.name()}});
            write!(out, "{}\n{}", if process == 1 { "" } else { "," }, line(&name))?;
            let mut is_named = vec![false; HardwareId::COUNT];
            let mut write = |Bar { id, start, end, subject }: Bar| -> io::Result<()> {
                let thread = id.index() + 1;
                if !std::mem::replace(&mut is_named[id.index()], true) {
                    let name = format!("array {} unit {:02} SIMD {} slot {:02}", id.array, id.unit, id.simd, id.slot);
                    let args = json!({"name": name});
                    write!(
                        out,
                        ",\n{}",
                        json!({"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": args})
                    )?;
                }
                let subject = self.resolved(subject);
                let label = labels.entry(subject).or_insert_with(|| self.label(subject));
                let (ts, dur) = (microseconds(start), microseconds(end.saturating_sub(start)));
                text.clear();
                text.push(",\n");
                json::value(&mut text, &Slice { ph: "X", pid: process, tid: thread, ts, dur, label });
                out.write_all(text.as_bytes())
            };
            let mut outcome = Ok(());
            let mut record = |bar| {
                if outcome.is_ok() {
                    outcome = write(bar);
                }
            };
            trace.walk(self.program(), &self.matches, Some(&mut record))?;
            outcome?;
        }
        writeln!(out, "\n]}}")?;
        Ok(out.flush()?)
    }

    fn resolved(&self, subject: Subject) -> Subject {
        let Subject::WaveAt(address) = subject else { return subject };
        shader_at(self.program(), &self.matches, address).map_or(Subject::WaveAt(0), Subject::Wave)
    }

    fn label(&self, subject: Subject) -> Label {
        let program = self.program();
        match subject {
            Subject::Wave(shader) => Label { cat: "wave", name: Some(program.name(shader).to_string()), args: None },
            Subject::WaveAt(_) => Label { cat: "wave", name: Some("wave".into()), args: None },
            Subject::Instruction(site) => Label {
                cat: "instruction",
                name: program.instruction(site).map(|instruction| instruction.to_string()),
                args: Some(json!({"at": program.describe(site)})),
            },
        }
    }
}
