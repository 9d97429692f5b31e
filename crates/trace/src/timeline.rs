//! The waves over time, in the JSON trace format that Perfetto opens.

use std::fmt;
use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;
use serde_json::json;
use wavelens_base::Result;
use wavelens_base::json::line;

use super::Profile;
use super::bar::{Bar, HardwareId, Subject};
use super::walk::shader_at;

/// The format counts microseconds. A cycle is shown as a nanosecond.
struct Cycles(u64);

impl fmt::Display for Cycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Profile {
    /// Writes a process for each trace and a thread for each wave slot, with a slice for each wave and, inside it,
    /// for each instruction that took 100 cycles or more. It walks the traces again, so as not to hold the waves.
    pub fn write_timeline(&self, out: impl Write) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let mut labels = FxHashMap::<Subject, String>::default();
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
                let (start, length) = (Cycles(start), Cycles(end.saturating_sub(start)));
                write!(
                    out,
                    ",\n{{\"ph\":\"X\",\"pid\":{process},\"tid\":{thread},\"ts\":{start},\"dur\":{length},{label}}}"
                )
            };
            let mut outcome = Ok(());
            let mut record = |span| {
                if outcome.is_ok() {
                    outcome = write(span);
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

    /// The keys that say what a slice is.
    fn label(&self, subject: Subject) -> String {
        let program = self.program();
        match subject {
            Subject::Wave(shader) => format!(r#""cat":"wave","name":{}"#, line(&json!(program.name(shader)))),
            Subject::WaveAt(_) => r#""cat":"wave","name":"wave""#.into(),
            Subject::Instruction(site) => {
                let text = program.instruction(site).map(|instruction| instruction.to_string());
                format!(
                    r#""cat":"instruction","name":{},"args":{}"#,
                    json!(text),
                    line(&json!({"at": program.describe(site)}))
                )
            }
        }
    }
}
