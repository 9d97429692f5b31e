//! `sendmsg(MSG_GS, GS_OP_EMIT, 0)`: a message, its operation and its stream.

use super::{print_name, print_numbers};
use crate::assemble::{Cursor, Problem, Refusal};
use crate::tables::List;
use crate::{Processor, Status, Text};

const GS: u64 = 2;
const GS_DONE: u64 = 3;
const SYSMSG: u64 = 15;

#[derive(Clone, Copy)]
struct Message {
    id: u64,
    operation: u64,
    stream: u64,
}

impl Message {
    fn of(value: u64, processor: Processor) -> Message {
        match processor.has_message_operations() {
            true => Message { id: value & 15, operation: value >> 4 & 7, stream: value >> 8 & 3 },
            false => Message { id: value & 255, operation: 0, stream: 0 },
        }
    }

    fn value(self) -> u64 {
        self.id | self.operation << 4 | self.stream << 8
    }

    fn operations(self, processor: Processor) -> Option<List> {
        match self.id {
            _ if !processor.has_message_operations() => None,
            GS | GS_DONE => Some(List::GsOperation),
            SYSMSG => Some(List::SystemOperation),
            _ => None,
        }
    }

    fn has_stream(self, processor: Processor) -> bool {
        self.operations(processor) == Some(List::GsOperation) && self.operation != 0
    }

    fn has_names(self, processor: Processor) -> bool {
        let operation = match self.operations(processor) {
            Some(list) => list.name_of(processor, self.operation).is_some() && (self.id, self.operation) != (GS, 0),
            None => self.operation == 0,
        };
        List::Message.name_of(processor, self.id).is_some()
            && operation
            && (self.stream == 0 || self.has_stream(processor))
    }
}

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    let message = Message::of(value, processor);
    if !message.has_names(processor) && message.value() != value {
        return out.decimal(value as i64);
    }
    out.push("sendmsg(");
    if message.has_names(processor) {
        print_name(List::Message, processor, message.id, out);
        if let Some(list) = message.operations(processor) {
            out.push(", ");
            print_name(list, processor, message.operation, out);
        }
        if message.has_stream(processor) {
            out.push(", ");
            out.decimal(message.stream as i64);
        }
    } else {
        print_numbers([message.id, message.operation, message.stream], ", ", out);
    }
    out.byte(b')');
}

pub fn judge(value: u64, processor: Processor) -> Status {
    let message = Message::of(value, processor);
    if message.has_names(processor) && message.value() != value { Status::Stray } else { Status::Legal }
}

pub fn parse(cursor: &mut Cursor, max: i64) -> Result<u64, Refusal> {
    let (start, processor) = (cursor.start(), cursor.target.processor);
    if !cursor.eat_call("sendmsg") {
        return cursor.integer_in(0, max);
    }
    let is_named = cursor.is_at_name(List::Message);
    let id = cursor.name_or_number(List::Message, if processor.has_message_operations() { 15 } else { 255 })?;
    let (mut message, mut parts) = (Message { id, operation: 0, stream: 0 }, 1);
    if cursor.eat(b',') {
        parts += 1;
        message.operation = match message.operations(processor) {
            Some(list) => cursor.name_or_number(list, 7)?,
            None => cursor.integer_in(0, 7)?,
        };
        if cursor.eat(b',') {
            parts += 1;
            message.stream = cursor.integer_in(0, 3)?;
        }
    }
    cursor.expect(b')')?;
    // A message that is given by number may have any parts.
    let least = 1 + usize::from(message.operations(processor).is_some());
    if is_named
        && !(message.has_names(processor)
            && (least..=least + usize::from(message.has_stream(processor))).contains(&parts))
    {
        return Err(cursor.refuse_from(start, Problem::Expected("the operation and stream that this message has")));
    }
    Ok(message.value())
}
