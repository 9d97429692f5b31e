//! An explanation as JSON.

use serde_json::{Value, json};
use wavelens_analysis::check::{self, Waits};
use wavelens_isa::{Form, FormOperand, Instruction, Mnemonic, Piece, Processor, Target};
use wavelens_object::descriptor::FieldPlace;

use super::{Explanation, Reading, Shared, accessed, generations, matrix, meaning, spells};

pub(super) fn render(explanation: &Explanation) -> Value {
    match explanation {
        Explanation::Instruction(instruction) => whole(instruction),
        Explanation::Mnemonic(mnemonic, target) => json!({
            "mnemonic": mnemonic.name(),
            "target": target.to_string(),
            "does": does(*mnemonic, *target),
            "matrix": mnemonic.example(*target).as_ref().and_then(matrix::to_json),
            "forms": mnemonic.forms(*target).iter().map(form).collect::<Value>(),
            "generations": mnemonic.forms(*target).iter().take(1).flat_map(kin).collect::<Value>(),
        }),
        Explanation::Matches(all) => {
            let one = |&(mnemonic, target): &(Mnemonic, Target)| json!({"mnemonic": mnemonic.name(), "does": does(mnemonic, target), "targets": processors(|it| spells(it, mnemonic))});
            json!({"matches": all.iter().map(one).collect::<Value>()})
        }
        Explanation::Rule(rule) => json!({"rule": rule.name, "summary": rule.summary}),
        Explanation::Directive(it) => {
            let place = |it: &FieldPlace| {
                let bits = it.bits.map(|(low, width)| [low + width - 1, low]);
                json!({"offset": bits.map(|_| it.offset), "bits": bits, "default": it.default, "targets": processors(it.exists)})
            };
            let places: Value = it.places.iter().map(place).collect();
            json!({"directive": it.name, "operands": it.operands, "summary": it.summary, "descriptor": places})
        }
        Explanation::Readings(readings) => {
            let reading = |shared: &Shared<Reading>| {
                let instructions = shared.value.as_ref().map(|all| all.iter().map(brief).collect::<Value>());
                json!({"targets": targets(shared), "instructions": instructions})
            };
            json!({"readings": readings.iter().map(reading).collect::<Value>()})
        }
    }
}

fn does(mnemonic: Mnemonic, target: Target) -> Option<String> {
    Some(meaning::does(mnemonic.opcode_on(target.processor)?, mnemonic.example(target).as_ref()).0)
}

fn processors(is_meant: impl Fn(Processor) -> bool) -> Value {
    generations::processors().filter(|&it| is_meant(it)).map(Processor::name).collect()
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
    let lines = Vec::from_iter(meaning::of_instruction(instruction).into_iter().map(|(line, _)| line));
    object["does"] = (!lines.is_empty()).then(|| lines.join(" :: ")).into();
    object["matrix"] = matrix::to_json(instruction).into();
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
