//! Writes code objects and captures as drivers do.

use rmp::encode;
use wavelens_isa::Target;

/// The bytes of instructions, one a line. A line may also be `.long` and words in hex.
pub fn assemble(target: Target, text: &str) -> Vec<u8> {
    let words =
        text.lines().map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| match line.strip_prefix(".long") {
            Some(words) => words.split_whitespace().map(|word| u32::from_str_radix(word, 16).unwrap()).collect(),
            None => target.assemble(line).unwrap_or_else(|fault| panic!("{line}: {fault:?}")).words().to_vec(),
        });
    words.flat_map(u32::to_le_bytes).collect()
}

/// Little-endian numbers, each with its size.
fn fields(fields: &[(usize, u64)]) -> Vec<u8> {
    fields.iter().flat_map(|&(size, value)| u128::from(value).to_le_bytes().into_iter().take(size)).collect()
}

fn padded(text: &str, size: usize) -> Vec<u8> {
    text.bytes().chain(std::iter::repeat(0)).take(size).collect()
}

/// The distance between the functions of an object.
pub const SPACING: u64 = 0x100;

/// A relocatable object with nothing aligned, like Mesa's. With a hash, it is a driver's, and its shaders are wave64.
pub fn elf(target: Target, functions: &[(&str, &str)], hash: Option<u64>) -> Vec<u8> {
    let mut names = b"\0.strtab\0.text\0.symtab\0.note\0".to_vec();
    let (mut text, mut symbols) = (Vec::new(), vec![0; 24]);
    for (name, source) in functions {
        let code = assemble(target, source);
        text.resize(text.len().next_multiple_of(SPACING as usize), 0);
        symbols.extend(fields(&[
            (4, names.len() as u64),
            (2, 2),
            (2, 2),
            (8, text.len() as u64),
            (8, code.len() as u64),
        ]));
        names.extend(padded(name, name.len() + 1));
        text.extend(code);
    }
    names.resize(names.len() | 1, 0);
    let note = hash.map_or(Vec::new(), |hash| metadata_note(functions, hash));

    let (mut body, mut table) = (Vec::new(), vec![0; 64]);
    let sections = [(1, 3, 0, names), (9, 1, 6, text), (15, 2, 0, symbols), (23, 7, 0, note)];
    for (name, kind, flags, bytes) in sections {
        let (link, entry_size) = if kind == 2 { (1, 24) } else { (0, 0) };
        let place = [(8, 0), (8, 64 + body.len() as u64), (8, bytes.len() as u64)];
        table.extend(
            [
                fields(&[(4, name), (4, kind), (8, flags)]),
                fields(&place),
                fields(&[(8, link), (8, 4), (8, entry_size)]),
            ]
            .concat(),
        );
        body.extend(bytes);
    }
    let identity = fields(&[(4, 0x464c_457f), (3, 0x01_0102), (9, if hash.is_some() { 65 } else { 0 })]);
    let header = fields(&[
        (2, 1),
        (2, 224),
        (4, 1),
        (16, 0),
        (8, 64 + body.len() as u64),
        (4, target.processor.elf_machine().into()),
    ]);
    [identity, header, fields(&[(6, 64), (2, 64), (2, 5), (2, 1)]), body, table].concat()
}

fn metadata_note(functions: &[(&str, &str)], hash: u64) -> Vec<u8> {
    let mut data = Vec::new();
    let map = |data: &mut Vec<u8>, entries: u32, first_key: &str| {
        encode::write_map_len(data, entries).unwrap();
        encode::write_str(data, first_key).unwrap();
    };
    map(&mut data, 1, "amdpal.pipelines");
    encode::write_array_len(&mut data, 1).unwrap();
    map(&mut data, 2, ".internal_pipeline_hash");
    encode::write_array_len(&mut data, 2).unwrap();
    encode::write_uint(&mut data, hash).unwrap();
    encode::write_uint(&mut data, !hash).unwrap();
    encode::write_str(&mut data, ".hardware_stages").unwrap();
    let stages = functions.iter().filter_map(|(name, _)| name.strip_prefix("_amdgpu_")?.strip_suffix("_main"));
    encode::write_map_len(&mut data, stages.clone().count() as u32).unwrap();
    for stage in stages {
        encode::write_str(&mut data, &format!(".{stage}")).unwrap();
        map(&mut data, 1, ".wavefront_size");
        encode::write_uint(&mut data, 64).unwrap();
    }
    data.resize(data.len().next_multiple_of(4), 0);
    [fields(&[(4, 7), (4, data.len() as u64), (4, 32)]), padded("AMDGPU", 8), data].concat()
}

pub struct Loaded {
    pub elf: Vec<u8>,
    pub hash: [u64; 2],
    pub address: u64,
    pub api_hash: u64,
    pub name: &'static str,
}

impl Loaded {
    /// A driver's pipeline. Its API hash is one more than its own.
    pub fn new(target: Target, functions: &[(&str, &str)], hash: u64, address: u64) -> Loaded {
        Loaded { elf: elf(target, functions, Some(hash)), hash: [hash, !hash], address, api_hash: hash + 1, name: "" }
    }

    fn hash(&self) -> Vec<u8> {
        fields(&[(8, self.hash[0]), (8, self.hash[1])])
    }

    fn record(&self) -> Vec<u8> {
        [fields(&[(8, self.api_hash)]), self.hash(), padded(self.name, 64)].concat()
    }
}

/// A capture in the chunk container, with garbage where Mesa leaves it. Its shader engines are 0, 2, 4 and so on.
pub fn chunks(chip: &str, objects: &[Loaded], traces: &[&[u8]], unit: u64) -> Vec<u8> {
    let mut file = [b"B00P".to_vec(), fields(&[(4, 1), (4, 6), (4, 0), (4, 56)]), vec![0; 36]].concat();
    let chunk = |file: &mut Vec<u8>, kind: u64, index: usize, body: Vec<u8>| {
        file.extend(fields(&[
            (1, kind),
            (1, index as u64),
            (2, 0xdead),
            (4, 1),
            (4, 16 + body.len() as u64),
            (4, 0xbad),
        ]));
        file.extend(body);
    };
    let table = |size, records: Vec<u8>| [fields(&[(8, 0), (4, size), (4, objects.len() as u64)]), records].concat();
    chunk(&mut file, 7, 0, vec![0xff; 3]);
    let sized = objects.iter().flat_map(|object| {
        let size = object.elf.len().next_multiple_of(4);
        [fields(&[(4, size as u64)]), object.elf.clone(), vec![0; size - object.elf.len()]].concat()
    });
    chunk(&mut file, 9, 0, table(0, sized.collect()));
    // Another order than the objects', so that only the hash pairs them.
    let events =
        objects.iter().rev().flat_map(|it| [fields(&[(8, 0), (8, it.address)]), it.hash(), vec![0; 8]].concat());
    chunk(&mut file, 10, 0, table(40, events.collect()));
    chunk(&mut file, 11, 0, table(88, objects.iter().flat_map(Loaded::record).collect()));
    chunk(&mut file, 0, 0, [vec![0; 136], padded(chip, 616)].concat());
    for (index, trace) in traces.iter().enumerate() {
        chunk(&mut file, 1, index, fields(&[(4, 2 * index as u64), (8, 0), (4, unit)]));
        let place = fields(&[(4, file.len() as u64 + 24), (4, trace.len() as u64)]);
        chunk(&mut file, 2, index, [&place, *trace].concat());
    }
    file
}

/// A capture in the RDF container.
pub fn rdf(objects: &[Loaded], traces: &[&[u8]], unit: u64, is_compressed: bool) -> Vec<u8> {
    let (mut body, mut index) = (Vec::new(), Vec::new());
    let mut chunk = |name, header: Vec<u8>, plain: &[u8]| {
        let data = if is_compressed { zstd::encode_all(plain, 1).unwrap() } else { plain.to_vec() };
        let (at, sizes) = (32 + body.len() as u64, [header.len(), data.len(), plain.len()].map(|size| size as u64));
        index.extend([padded(name, 16), fields(&[(4, is_compressed.into()), (4, 3), (8, at), (8, sizes[0])])].concat());
        index.extend(fields(&[(8, at + sizes[0]), (8, sizes[1]), (8, sizes[2] * u64::from(is_compressed))]));
        body.extend([header, data].concat());
    };
    let count = fields(&[(4, objects.len() as u64)]);
    let events =
        objects.iter().rev().flat_map(|it| [fields(&[(8, 0x744c), (8, it.address)]), it.hash(), vec![0; 8]].concat());
    chunk("COLoadEvent", count.clone(), &events.collect::<Vec<_>>());
    chunk(
        "PsoCorrelation",
        count,
        &objects.iter().flat_map(|it| [vec![0; 8], it.record()].concat()).collect::<Vec<_>>(),
    );
    for object in objects {
        chunk("CodeObject", [vec![0; 8], object.hash()].concat(), &object.elf);
    }
    for (engine, trace) in (0..).zip(traces) {
        chunk("SqttData", fields(&[(4, 0), (4, engine), (12, 0), (4, unit), (16, 0)]), trace);
    }
    let header = fields(&[(8, 3), (8, 32 + body.len() as u64), (8, index.len() as u64)]);
    [b"AMD_RDF ".to_vec(), header, body, index].concat()
}
