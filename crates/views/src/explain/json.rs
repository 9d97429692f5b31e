//! An explanation as JSON.

use serde_json::{Value, json};
use wavelens_analysis::check::{self, Waits};
use wavelens_isa::{Form, FormOperand, Instruction, Piece};

use super::{Explanation, Reading, Shared, accessed, generations};

pub(super) fn render(explanation: &Explanation) -> Value {
    match explanation {
        Explanation::Instruction(instruction) => whole(instruction),
        Explanation::Mnemonic(mnemonic, target) => json!({
            "mnemonic": mnemonic.name(),
            "target": target.to_string(),
            "forms": mnemonic.forms(*target).iter().map(form).collect::<Value>(),
            "generations": mnemonic.forms(*target).iter().take(1).flat_map(kin).collect::<Value>(),
        }),
        Explanation::Readings(readings) => {
            let reading = |shared: &Shared<Reading>| {
                let instructions = shared.value.as_ref().map(|all| all.iter().map(brief).collect::<Value>());
                json!({"targets": targets(shared), "instructions": instructions})
            };
            json!({"readings": readings.iter().map(reading).collect::<Value>()})
        }
    }
}

fn brief(instruction: &Instruction) -> Value {
    json!({
        "text": instruction.to_string(),
        "words": instruction.words().iter().map(|word| format!("{word:08x}")).collect::<Value>(),
        "status": instruction.status().name(),
        "notes": instruction.notes().iter().map(ToString::to_string).collect::<Value>(),
    })
}

fn whole(instruction: &Instruction) -> Value {
    let (target, forms) = (instruction.target(), instruction.forms().collect::<Vec<_>>());
    let registers = |writes| -> Value {
        let all = accessed(instruction, writes).into_iter();
        all.map(|access| json!({"registers": access.registers.name(target), "implicit": access.implicit})).collect()
    };
    let waits = Waits::of(instruction);
    let mut object = brief(instruction);
    object["target"] = target.to_string().into();
    object["encoding"] = forms.first().map(|form| form.encoding.trim_end_matches(" X")).into();
    object["fields"] = instruction.pieces().iter().map(field).collect();
    object["reads"] = registers(false);
    object["writes"] = registers(true);
    object["raises"] = check::counters(instruction).iter().map(|counter| counter.name(target.processor)).collect();
    object["waits"] = waits.counts().map(|(counter, count)| (counter.name(target.processor), count)).collect();
    object["generations"] = forms.iter().flat_map(kin).collect();
    object
}

fn field(piece: &Piece) -> Value {
    let marked = |mask: u64| -> Value {
        piece.bits.iter().enumerate().filter(|(place, _)| mask >> place & 1 != 0).map(|(_, &bit)| bit).collect()
    };
    json!({
        "name": piece.name,
        "kind": piece.purpose.name(),
        "bits": piece.runs().map(|run| [run.end - 1, run.start].to_vec()).collect::<Value>(),
        "value": piece.value,
        "meaning": piece.meaning,
        "stray": marked(piece.stray),
        "illegal": marked(piece.illegal),
    })
}

fn form(form: &Form) -> Value {
    let operand = |FormOperand { name, reads, writes, implicit, takes }: &FormOperand| json!({"name": name, "reads": reads, "writes": writes, "implicit": implicit, "takes": takes});
    json!({
        "name": form.name,
        "encoding": form.encoding,
        "opcode": form.opcode,
        "size": form.size,
        "operands": form.operands.iter().map(operand).collect::<Value>(),
        "modifiers": form.modifiers,
    })
}

fn kin(like: &Form) -> impl Iterator<Item = Value> + use<> {
    generations::kin(like).into_iter().filter_map(|shared| {
        let Form { mnemonic, encoding, opcode, .. } = shared.value.as_ref()?;
        Some(json!({"targets": targets(&shared), "name": mnemonic.name(), "encoding": encoding, "opcode": opcode}))
    })
}

fn targets<T>(shared: &Shared<T>) -> Value {
    shared.processors.iter().map(|processor| processor.name()).collect()
}
