//! The records that the generator writes, and the ways into its tables. No table holds a pointer.

use core::ops::Range;

use crate::{Part, Processor, Unit};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// A file of the generator's, as records of so many bytes. Its address and length are constants in other crates too.
macro_rules! generated {
    ($table:ident, $file:literal, $size:literal) => {
        pub(crate) static $table: [[u8; $size]; include_bytes!(concat!(env!("OUT_DIR"), "/", $file)).len() / $size] =
            *include_bytes!(concat!(env!("OUT_DIR"), "/", $file)).as_chunks().0.first_chunk().unwrap();
    };
}

static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.txt"));
generated!(SPELLINGS, "spellings.bin", 4);
generated!(GROUPS, "groups.bin", 32);
generated!(LEAVES, "leaves.bin", 4);
generated!(FORMS, "forms.bin", 8);
generated!(CANDIDATES, "candidates.bin", 8);
generated!(MEANINGS, "meanings.bin", 4);

/// A run of a table: its start and its length.
#[derive(Clone, Copy)]
pub struct Span(pub u32, pub u32);

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.0 as usize + self.1 as usize
    }
}

/// A piece of text in the pool, which can be copied with whatever follows it.
#[derive(Clone, Copy)]
pub struct Fragment(u32);

impl Fragment {
    #[inline]
    pub const fn len(self) -> usize {
        self.0 as usize & 127
    }

    #[inline]
    pub const fn bytes(self) -> &'static [u8] {
        TEXT.as_bytes().split_at(self.0 as usize >> 12).1.split_at(self.len()).0
    }

    pub fn as_str(self) -> &'static str {
        &TEXT[self.0 as usize >> 12..][..self.len()]
    }

    /// Its text, and what follows it in the pool.
    #[inline(always)]
    pub fn padded<const N: usize>(self) -> &'static [u8; N] {
        let start = self.0 as usize >> 12;
        TEXT.as_bytes()[start..start + N].as_array().expect("the range has that length")
    }

    #[inline]
    pub fn write<const N: usize>(self, out: &mut crate::Text) {
        out.padded(self.padded::<N>(), self.len());
    }

    /// The class of the operand code that this spells.
    #[inline]
    pub fn class(self) -> Class {
        Class::ALL[(self.0 >> 7 & 31) as usize]
    }

    /// Whether that class is one of a set.
    #[inline]
    pub fn is_among(self, classes: u32) -> bool {
        classes >> (self.0 >> 7 & 31) & 1 != 0
    }
}

/// Where a field lies: up to three runs of (lowest bit, length), least significant first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bits(pub [(u8, u8); 3]);

impl Bits {
    #[inline]
    pub fn read(self, bits: u128) -> u64 {
        let run = |(at, len): (u8, u8)| (bits >> (at & 127)) as u64 & ones(len);
        let [first, second, third] = self.0;
        if second.1 == 0 { run(first) } else { run(first) | (run(second) | run(third) << second.1) << first.1 }
    }

    /// The instruction whose field holds the low bits of `value`, and whose other bits are 0.
    #[inline]
    pub fn place(self, value: u64) -> u128 {
        let run = |(at, len): (u8, u8), value: u64| u128::from(value & ones(len)) << (at & 127);
        let [first, second, third] = self.0;
        if second.1 == 0 {
            return run(first, value);
        }
        run(first, value) | run(second, value >> first.1) | run(third, value >> (first.1 + second.1))
    }

    #[inline]
    pub fn mask(self) -> u128 {
        self.place(u64::MAX)
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.iter().map(|&(_, len)| u32::from(len)).sum()
    }

    #[inline]
    pub fn max(self) -> u64 {
        ones(self.0[0].1 + self.0[1].1 + self.0[2].1)
    }
}

/// The lowest `count` bits, of up to 64.
#[inline(always)]
fn ones(count: u8) -> u64 {
    static ONES: [u64; 256] = {
        let (mut table, mut count) = ([u64::MAX; 256], 0);
        while count < 64 {
            table[count] = (1 << count) - 1;
            count += 1;
        }
        table
    };
    ONES[usize::from(count)]
}

/// The place of one bit; 0 where there is no such bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bit(pub u8);

impl Bit {
    #[inline]
    pub fn exists(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn is_set(self, bits: u128) -> bool {
        self.exists() & (bits >> (self.0 & 127) & 1 != 0)
    }

    pub fn mask(self) -> u128 {
        u128::from(self.exists()) << (self.0 & 127)
    }
}

/// A set of the properties of `description/properties.txt`.
#[derive(Clone, Copy)]
pub struct Properties(u64);

impl Properties {
    pub const fn or(self, other: Properties) -> Properties {
        Properties(self.0 | other.0)
    }
}

/// How an operand is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// A register, an inline constant or a literal.
    Register,
    /// The word `off`.
    Off,
    /// The register of the operand before, again.
    Repeat,
    /// One tuple or a list of registers.
    ImageAddress,
    /// A constant that always takes the place of the literal.
    Constant,
    /// 32 bits, in decimal if they are small.
    Word,
    Hex,
    SignedHex,
    /// 16 bits in hexadecimal, which may be written as a negative number.
    Hex16,
    /// In decimal up to 64.
    Small,
    /// In decimal, and left out if 0.
    Optional,
    Branch,
    Hwreg,
    Message,
    Counters,
    AluCounters,
    Delay,
    IndexMode,
    Version,
    Attribute,
    ExportTarget,
    Names(List),
}

/// How a modifier is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `glc`
    Flag,
    /// `fi:1`
    Boolean,
    /// `bound_ctrl:1`, which `bound_ctrl:0` also means.
    BoundCtrl,
    /// `fi:1`, where the marker of DPP8 holds it.
    OtherMarker,
    Unsigned,
    Signed,
    SignedHex,
    Hex,
    Bitop,
    /// `op_sel:[0,1]`
    Bits,
    /// `op_sel:[0,1,0]`: two bits, and an item that is always 0.
    Triple,
    /// `dpp8:[0,1,2,3,4,5,6,7]`
    Lanes,
    /// `scope:SCOPE_DEV`
    Names(List),
    /// `mul:2`: the list has the whole text.
    Choice(List),
    DppControl,
    Hint,
    Swizzle,
    BufferFormat,
    /// Not written: the operands imply it.
    Implied,
}

/// How an operand reads its constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constants {
    I16,
    F16,
    Bf16,
    I32,
    F32,
    I64,
    F64,
    I16x2,
    F16x2,
    Bf16x2,
    /// Two halves, both of which an inline constant fills.
    Splat16,
    /// Two halves, with no inline constants.
    Bits16x2,
    /// 16 or 32 bits, as op_sel_hi says.
    Mix,
    MixBf16,
}

/// What the number of an operand's registers follows from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizing {
    Fixed,
    /// One more for each set bit.
    Counted,
    /// None, written `off`, unless a bit is set.
    Switched,
    /// Fewer for a narrower matrix format.
    Scaled,
    ImageData,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Both,
    /// Read, and written if the atomic returns a value.
    Returns,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suffix {
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub syntax: Syntax,
    pub field: Field,
    pub bits: Bits,
    /// The operand's code is its field, shifted left by this, with the bits of `flip` inverted.
    pub shift: u8,
    pub flip: u16,
    /// A bit for each legal [`Class`].
    pub accepts: u32,
    /// The accepted classes that need no further thought.
    pub usual: u32,
    /// Of those, the classes whose spelling is its whole text, in at most 16 bytes, while none of `marks` is set.
    pub plain: u32,
    /// Its neg, abs, sext, half and acc bits. With one past the second word, nothing is `plain`.
    pub marks: u64,
    /// The classes that use the constant bus here.
    pub on_bus: u32,
    /// Whether it is a register of fixed width, in one run of the first 64 bits.
    pub is_simple: bool,
    /// The rotation and the mask that then leave its field, shifted by `shift`.
    pub run: (u8, u16),
    pub constants: Constants,
    /// Its registers in wave32 and wave64.
    pub widths: [u8; 2],
    pub sizing: Sizing,
    pub sized_by: Bits,
    pub part: Part,
    pub names_half: bool,
    pub neg: Bit,
    pub abs: Bit,
    pub sext: Bit,
    pub half: Bit,
    /// Turns a VGPR into an AGPR.
    pub acc: Bit,
    pub access: Use,
    /// Whether the hardware fetches a literal for it.
    pub fetches: bool,
}

#[derive(Clone, Copy)]
pub struct Modifier {
    pub style: Style,
    pub field: Field,
    pub bits: Bits,
    pub default: u32,
    /// Whether it is printed also at its default.
    pub always: bool,
    pub name: Fragment,
}

/// All that forms with the same layout and operands have in common.
pub struct Shape {
    /// The fixed bits, but for the opcode, and their values.
    pub mask: u128,
    pub value: u128,
    /// What the assembler starts from: fixed bits, defaults, and the usual values of ignored bits.
    pub base: u128,
    pub ignored: u128,
    /// Bits of modifiers that have no effect on this opcode.
    pub idle: u128,
    /// Bits of modifiers that are illegal on this opcode.
    pub forbidden: u128,
    /// The neg, abs, sext, half and acc bits of all operands.
    pub marks: u128,
    /// The bits of all modifiers.
    pub modified: u128,
    /// The bits that are modified, idle, forbidden or ignored.
    pub watched: u128,
    pub sources: Sources,
    /// Those of them for which the hardware fetches a literal.
    pub fetching: u64,
    pub properties: Properties,
    pub op: Bits,
    pub unit: Unit,
    pub suffix: Suffix,
    pub shows_suffix: bool,
    pub always_modified: bool,
    /// Its size without a literal or further address words.
    pub words: u8,
    /// The word at which a literal starts.
    pub literal_at: u8,
    /// How many of its implicit operands use the constant bus.
    pub implicit_scalars: u8,
    lists: [Span; 4],
}

impl Shape {
    /// Whether it has any of these properties.
    #[inline]
    pub fn is(&self, properties: Properties) -> bool {
        self.properties.0 & properties.0 != 0
    }

    /// The operands that the text shows, in order.
    #[inline]
    pub fn operands(&self) -> &'static [Operand] {
        &OPERANDS[self.lists[0].range()]
    }

    #[inline]
    pub fn implicit(&self) -> &'static [Operand] {
        &OPERANDS[self.lists[1].range()]
    }

    #[inline]
    pub fn modifiers(&self) -> &'static [Modifier] {
        &MODIFIERS[self.lists[2].range()]
    }

    #[inline]
    pub fn fields(&self) -> &'static [(Field, Bits)] {
        &FIELDS[self.lists[3].range()]
    }

    #[inline]
    pub fn bits_of(&self, field: Field) -> Option<Bits> {
        self.fields().iter().find(|(name, _)| *name == field).map(|&(_, bits)| bits)
    }
}

/// One form of one opcode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form(u32);

impl Form {
    /// A word of no encoding.
    pub const NONE: Form = Form(0xffff);
    /// An instruction that the end of the code cuts short.
    pub const CUT_SHORT: Form = Form(0xfffe);

    /// Its mnemonic; past all mnemonics if the opcode is unknown.
    #[inline]
    pub fn mnemonic(self) -> u16 {
        self.0 as u16
    }

    #[inline]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.0 as usize >> 16]
    }

    #[inline]
    pub fn is_known(self) -> bool {
        usize::from(self.mnemonic()) < MNEMONIC_COUNT
    }
}

/// The forms that a first word may have.
#[derive(Clone, Copy)]
pub struct Leaf(u32);

impl Leaf {
    /// The form that it has unless more bits say otherwise.
    #[inline]
    pub fn usual(self) -> Form {
        Form(u64::from_le_bytes(FORMS[self.0 as usize >> 16]) as u32)
    }

    /// The form that these bits have.
    #[inline]
    pub fn choose(self, bits: u128) -> Form {
        let others = FORMS[(self.0 as usize >> 16) + 1..].iter().take(usize::from((self.0 >> 8) as u8));
        let mut others =
            others.map(|&record| u64::from_le_bytes(record)).map(|record| (Form(record as u32), record >> 32));
        let matches = |&(form, opcode): &(Form, u64)| {
            let shape = form.shape();
            bits & shape.mask == shape.value && shape.op.read(bits) == opcode
        };
        others.find(matches).map_or_else(|| self.usual(), |(form, _)| form)
    }

    /// Whether the form or the size may be unusual, whatever the sources hold.
    #[inline]
    pub fn needs_a_look(self) -> bool {
        self.0 & 3 != 0
    }

    /// Whether one of its forms jumps, calls, or reads the program counter.
    #[inline]
    pub fn may_jump(self) -> bool {
        self.0 & 4 != 0
    }
}

/// The lowest bits of the 8-bit and of the 9-bit sources, whose codes may call for more words.
#[derive(Clone, Copy)]
pub struct Sources(pub [u64; 2]);

/// The groups of one dialect.
#[derive(Clone, Copy)]
pub struct Groups(&'static [[u8; 32]; 512]);

impl Groups {
    #[inline(always)]
    fn on_page(page: u16) -> Groups {
        Groups(&GROUPS.as_chunks().0[usize::from(page)])
    }

    #[inline(always)]
    pub fn of(self, word: u32) -> Group {
        Group(&self.0[word as usize >> 23])
    }
}

/// What the top nine bits of a first word say.
#[derive(Clone, Copy)]
pub struct Group(&'static [u8; 32]);

impl Group {
    #[inline(always)]
    fn item(self, index: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[index])
    }

    /// Those of all its forms.
    #[inline(always)]
    pub fn sources(self) -> Sources {
        Sources([0, 1].map(|index| u64::from_le_bytes(self.0.as_chunks().0[index])))
    }

    #[inline(always)]
    pub fn leaf(self, word: u32) -> Leaf {
        let (first, window) = (self.item(4), self.item(5));
        Leaf(u32::from_le_bytes(LEAVES[(first + (word.wrapping_shr(window >> 16) & window & 0xffff)) as usize]))
    }

    /// The usual size of its instructions, in bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.item(6) as usize
    }

    /// Whether one may have another size, or more than three words, whatever its sources hold.
    #[inline(always)]
    pub fn size_varies(self) -> bool {
        self.item(7) != 0
    }
}

/// The tables of processors that have the same instructions.
pub struct Dialect {
    groups: u16,
    second_halves: u16,
    /// For each width, the start of its page of codes.
    spellings: [u32; 64],
    pub counters: [Bits; 10],
}

impl Dialect {
    #[inline]
    pub fn of(processor: Processor) -> &'static Dialect {
        &DIALECTS[Dialect::index(processor)]
    }

    #[inline]
    pub fn index(processor: Processor) -> usize {
        DIALECT_OF[usize::from(processor.0)].into()
    }

    #[inline]
    pub fn groups(&self) -> Groups {
        Groups::on_page(self.groups)
    }

    #[inline]
    pub fn second_half(&self, word: u32) -> Leaf {
        Groups::on_page(self.second_halves).of(word).leaf(word)
    }

    /// The text and the class of `width` registers from `code`.
    #[inline]
    pub fn spelling(&self, code: u16, width: u8) -> Fragment {
        let page = self.spellings[usize::from(width & 63)] as usize;
        Fragment(u32::from_le_bytes(SPELLINGS[page + usize::from(code)]))
    }
}

/// A mnemonic, or another name that the assembler takes for one.
#[derive(Clone, Copy)]
pub struct InstructionName(pub u16);

impl InstructionName {
    pub const COUNT: usize = INSTRUCTION_NAMES.len();

    #[inline]
    pub const fn text(self) -> Fragment {
        INSTRUCTION_NAMES[self.0 as usize].0
    }

    /// The shape and opcode of each form that it may mean on a processor, in the order to try them.
    #[inline]
    pub fn forms(self, processor: Processor) -> impl Iterator<Item = (&'static Shape, u16)> + Clone {
        let dialect = Dialect::index(processor);
        let records = CANDIDATES[INSTRUCTION_NAMES[usize::from(self.0)].1.range()]
            .iter()
            .map(|&record| u64::from_le_bytes(record));
        records
            .filter(move |record| record >> dialect & 1 != 0)
            .map(|record| (&SHAPES[(record >> 48) as usize], (record >> 32) as u16))
    }
}

pub struct RegisterName {
    /// The last eight bytes of the text.
    key: u64,
    processors: u64,
    pub text: Fragment,
    pub code: u16,
    /// 0 if the operand decides.
    pub width: u8,
    /// How many numbers may follow the name.
    pub numbers: u8,
}

impl RegisterName {
    /// What a text names on some processor or other.
    #[inline]
    pub fn all(text: &[u8]) -> impl Iterator<Item = &'static RegisterName> {
        let key = text.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
        let alike = REGISTER_NAMES[REGISTER_NAMES.partition_point(|name| name.key < key)..].iter();
        let is_same =
            move |name: &&RegisterName| name.text.len() == text.len() && (text.len() <= 8 || name.text.bytes() == text);
        alike.take_while(move |name| name.key == key).filter(is_same)
    }

    pub fn exists_on(&self, processor: Processor) -> bool {
        self.processors >> processor.0 & 1 != 0
    }
}

struct Name {
    processors: u64,
    text: Fragment,
    value: u32,
}

impl List {
    /// Its names and their values on a processor.
    #[inline]
    pub fn entries(self, processor: Processor) -> impl Iterator<Item = (Fragment, u64)> + Clone {
        let present =
            NAMES[LISTS[self as usize].range()].iter().filter(move |name| name.processors >> processor.0 & 1 != 0);
        present.map(|name| (name.text, name.value.into()))
    }

    #[inline]
    pub fn name_of(self, processor: Processor, value: u64) -> Option<Fragment> {
        self.entries(processor).find(|&(_, named)| named == value).map(|(text, _)| text)
    }

    pub fn value_of(self, processor: Processor, name: &[u8]) -> Option<u64> {
        self.entries(processor).find(|(text, _)| text.bytes().eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Whether any processor has this name.
    pub fn knows(self, name: &[u8]) -> bool {
        NAMES[LISTS[self as usize].range()].iter().any(|known| known.text.bytes().eq_ignore_ascii_case(name))
    }
}
