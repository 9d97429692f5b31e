//! The newer container, AMD's Radeon Data File: named chunks, perhaps compressed, and an index.

use bytes::Bytes;
use wavelens_base::{Error, ErrorKind, Result, limits};

use super::{Capture, Record, Stored, StoredTrace, unpack};

pub const MAGICS: [&[u8]; 2] = [b"AMD_RDF ", b"RTA_DATA"];

const VERSION: u64 = 3;
const ENTRY_SIZE: u64 = 64;

pub fn read(file: &Bytes, capture: &mut Capture) -> Result<()> {
    let file = Record(file);
    let cut =
        |at| Error::damaged(format_args!("the capture's index lies past the end of its {} bytes", file.0.len())).at(at);
    let ((version, start), size) = file.u32(8).zip(file.u64(16)).zip(file.u64(24)).ok_or_else(|| cut(0))?;
    if version != VERSION {
        let cause = format_args!("the capture has RDF version {version}, and only version {VERSION} is known");
        return Err(Error::unsupported(cause).at(8));
    }
    // Chunks do not overlap. If they could, a small file would hold any amount of work.
    let (mut room, mut records) = (file.0.len() as u64, 0);
    for index in 0..size / ENTRY_SIZE {
        let at = start.saturating_add(index * ENTRY_SIZE);
        let entry = file.part(at, ENTRY_SIZE).ok_or_else(|| cut(at))?;
        let name = entry.text(0, 16).unwrap_or_default();
        let damaged = |cause| Error::damaged(format_args!("the chunk `{name}` {cause}")).at(at);
        let Some((header, data)) = parts(file, entry) else {
            capture.faults.push(damaged("lies past the end of the file"));
            continue;
        };
        room = room.checked_sub(data.range.end - data.range.start).ok_or_else(|| damaged("overlaps another"))?;
        match read_chunk(file, &name, header, data, capture, &mut records) {
            Ok(Some(())) => {}
            Ok(None) => capture.faults.push(damaged("does not hold what its header says")),
            Err(error) if error.kind() == ErrorKind::Limit => return Err(error.at(at)),
            Err(error) => capture.faults.push(error.at(at)),
        }
    }
    Ok(())
}

/// The header and the data that an entry of the index points to.
fn parts<'a>(file: Record<'a>, entry: Record) -> Option<(Record<'a>, Stored)> {
    let (start, size) = (entry.u64(40)?, entry.u64(48)?);
    file.part(start, size)?;
    let data = Stored { range: start..start + size, is_compressed: entry.0[16] != 0 };
    Some((file.part(entry.u64(24)?, entry.u64(32)?)?, data))
}

/// `None` if it is damaged. `records` counts those of all tables.
fn read_chunk(
    file: Record,
    name: &str,
    header: Record,
    data: Stored,
    capture: &mut Capture,
    records: &mut u64,
) -> Result<Option<()>> {
    let mut each = |size, read: &mut dyn FnMut(Record) -> Option<()>| {
        let Some(count) = header.u32(0) else { return Ok(None) };
        let stored = &file.0[data.range.start as usize..data.range.end as usize];
        // A count that the chunk cannot hold is damage, and takes nothing from the limit.
        let most = limits::CAPTURE_RECORDS.most + 1 - *records;
        let unpacked = data.is_compressed.then(|| unpack(stored, count.min(most) * size)).transpose()?;
        let table = Record(unpacked.as_deref().unwrap_or(stored));
        *records += count.min(table.0.len() as u64 / size);
        limits::CAPTURE_RECORDS.check(*records)?;
        Ok(table.each(count, size, read))
    };
    match name {
        "CodeObject" => Ok(header.hash(8).map(|hash| capture.objects.push((data, Some(hash))))),
        "SqttData" => Ok(header.u32(4).zip(header.u32(20)).map(|(engine, unit)| {
            capture.traces.push(StoredTrace { bytes: data, engine: engine as u32, unit: unit as u32 });
        })),
        "COLoadEvent" => each(40, &mut |event| {
            capture.add_event(event.u32(4)?, event.u64(8)?, event.hash(16)?);
            Some(())
        }),
        "PsoCorrelation" => each(96, &mut |record| capture.add_pipeline(record.rest(8))),
        "COCorrelation" => each(40, &mut |record| {
            let (pipeline, object) = (record.hash(0)?, record.hash(16)?);
            capture.owners.entry(object).or_default().extend((pipeline != object).then_some(pipeline));
            Some(())
        }),
        _ => Ok(Some(())),
    }
}
