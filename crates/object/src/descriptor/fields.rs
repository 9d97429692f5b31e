//! The one table of a kernel descriptor's fields.

use wavelens_isa::Processor;

/// How a directive's value and a field's bits relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The value is the bits, and this is the default.
    Bits(u32),
    /// The value is the bits, and each unit of it takes this many user SGPRs.
    UserSgprs(u32),
    /// The bits follow from several directives.
    Derived,
    /// The bits of a word that no other field of the processor has.
    Rest,
}

/// One directive, on the processors where `exists` holds.
pub(super) struct Row {
    pub field: Field,
    pub directive: &'static str,
    pub word: usize,
    pub shift: u32,
    pub width: u32,
    pub kind: Kind,
    pub exists: fn(Processor) -> bool,
}

impl Row {
    pub fn largest(&self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    /// Its bits in its word.
    pub fn mask(&self, processor: Processor) -> u32 {
        match self.kind {
            Kind::Rest => !rows(processor)
                .filter(|other| other.word == self.word && other.kind != Kind::Rest)
                .fold(0, |taken, other| taken | other.mask(processor)),
            _ => self.largest() << self.shift,
        }
    }

    /// Whether `llvm-mc` knows the directive.
    pub fn is_llvm(&self) -> bool {
        self.directive.starts_with(".amdhsa_")
    }
}

/// The rows that a processor has, in the order in which source lists them.
pub(super) fn rows(processor: Processor) -> impl Iterator<Item = &'static Row> + Clone {
    ROWS.iter().flat_map(|rows| rows.iter()).filter(move |row| (row.exists)(processor))
}

pub(super) fn all_rows() -> impl Iterator<Item = &'static Row> + Clone {
    ROWS.iter().flat_map(|rows| rows.iter())
}

/// Where a directive of `.amdhsa_kernel` puts its value.
#[derive(Clone, Copy, Debug)]
pub struct FieldPlace {
    /// Such as `.amdhsa_ieee_mode`.
    pub directive: &'static str,
    /// The offset of its word in the descriptor, in bytes.
    pub offset: usize,
    /// Its lowest bit in that word, and how many it has; `None` if it only helps to work out other fields.
    pub bits: Option<(u32, u32)>,
    /// Its value where source leaves it out, unless that follows from other directives.
    pub default: Option<u32>,
    /// Whether a processor has it so.
    pub exists: fn(Processor) -> bool,
}

impl FieldPlace {
    /// Of every directive. One that lies in different places has one for each.
    pub fn all() -> impl Iterator<Item = FieldPlace> {
        all_rows().map(|row| FieldPlace {
            directive: row.directive,
            offset: 4 * row.word,
            bits: (row.width > 0).then_some((row.shift, row.width)),
            default: match row.kind {
                Kind::Bits(default) => Some(default),
                Kind::UserSgprs(_) | Kind::Rest => Some(0),
                Kind::Derived => None,
            },
            exists: row.exists,
        })
    }
}

impl Field {
    pub(super) const COUNT: usize = ROWS.len();

    pub(super) fn row(self, processor: Processor) -> Option<&'static Row> {
        ROWS[self as usize].iter().find(|row| (row.exists)(processor))
    }

    /// The directive that sets it, if the processor has it.
    pub fn directive(self, processor: Processor) -> Option<&'static str> {
        self.row(processor).map(|row| row.directive)
    }
}

macro_rules! fields {
    ($($field:ident $($directive:literal $word:tt $shift:literal $width:literal $kind:expr, $exists:expr;)+)+) => {
        /// A field of a kernel descriptor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field {
            $($(#[doc = concat!("`", $directive, "`")])+ $field,)+
        }

        const ROWS: &[&[Row]] = {
            use {Kind::*, Processor as P};
            &[$(&[$(Row {
                field: Field::$field,
                directive: $directive,
                word: $word,
                shift: $shift,
                width: $width,
                kind: $kind,
                exists: $exists,
            }),+]),+]
        };
    };
}

const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;
const ALL: fn(Processor) -> bool = |_| true;
const SCRATCH_SGPRS: fn(Processor) -> bool = |processor| !processor.has_hardware_scratch_setup();

// field, then for each spelling: directive, word, shift, width, kind, processors
fields! {
    LdsSize              ".amdhsa_group_segment_fixed_size"         0          0 32 Bits(0), ALL;
    ScratchSize          ".amdhsa_private_segment_fixed_size"       1          0 32 Bits(0), ALL;
    KernargSize          ".amdhsa_kernarg_size"                     2          0 32 Bits(0), ALL;
    UserSgprCount        ".amdhsa_user_sgpr_count"                  RSRC2      1  5 Derived, |p| !p.has_wide_user_sgpr_count();
                         ".amdhsa_user_sgpr_count"                  RSRC2      1  6 Derived, P::has_wide_user_sgpr_count;
    PrivateSegmentBuffer ".amdhsa_user_sgpr_private_segment_buffer" PROPERTIES 0  1 UserSgprs(4), SCRATCH_SGPRS;
    DispatchPtr          ".amdhsa_user_sgpr_dispatch_ptr"           PROPERTIES 1  1 UserSgprs(2), ALL;
    QueuePtr             ".amdhsa_user_sgpr_queue_ptr"              PROPERTIES 2  1 UserSgprs(2), ALL;
    KernargSegmentPtr    ".amdhsa_user_sgpr_kernarg_segment_ptr"    PROPERTIES 3  1 UserSgprs(2), ALL;
    DispatchId           ".amdhsa_user_sgpr_dispatch_id"            PROPERTIES 4  1 UserSgprs(2), ALL;
    FlatScratchInit      ".amdhsa_user_sgpr_flat_scratch_init"      PROPERTIES 5  1 UserSgprs(2), SCRATCH_SGPRS;
    PreloadLength        ".amdhsa_user_sgpr_kernarg_preload_length" PROPERTIES 16 7 UserSgprs(1), P::has_kernarg_preload;
    PreloadOffset        ".amdhsa_user_sgpr_kernarg_preload_offset" PROPERTIES 23 9 Bits(0), P::has_kernarg_preload;
    PrivateSegmentSize   ".amdhsa_user_sgpr_private_segment_size"   PROPERTIES 6  1 UserSgprs(1), ALL;
    Wave32               ".amdhsa_wavefront_size32"                 PROPERTIES 10 1 Derived, P::has_wave32;
    DynamicStack         ".amdhsa_uses_dynamic_stack"               PROPERTIES 11 1 Bits(0), ALL;
    PrivateSegment       ".amdhsa_enable_private_segment"           RSRC2      0  1 Bits(0), P::has_hardware_scratch_setup;
                         ".amdhsa_system_sgpr_private_segment_wavefront_offset" RSRC2 0 1 Bits(0), SCRATCH_SGPRS;
    WorkgroupIdX         ".amdhsa_system_sgpr_workgroup_id_x"       RSRC2      7  1 Bits(1), ALL;
    WorkgroupIdY         ".amdhsa_system_sgpr_workgroup_id_y"       RSRC2      8  1 Bits(0), ALL;
    WorkgroupIdZ         ".amdhsa_system_sgpr_workgroup_id_z"       RSRC2      9  1 Bits(0), ALL;
    WorkgroupInfo        ".amdhsa_system_sgpr_workgroup_info"       RSRC2      10 1 Bits(0), ALL;
    WorkitemId           ".amdhsa_system_vgpr_workitem_id"          RSRC2      11 2 Bits(0), ALL;
    VgprBlocks           ".amdhsa_next_free_vgpr"                   RSRC1      0  6 Derived, ALL;
    NextFreeSgpr         ".amdhsa_next_free_sgpr"                   0          0  0 Derived, ALL;
    AccumOffset          ".amdhsa_accum_offset"                     RSRC3      0  6 Derived, P::has_accum_offset;
    NamedBarriers        ".amdhsa_named_barrier_count"              RSRC3      14 3 Bits(0), P::has_named_barrier_allocation;
    ReserveVcc           ".amdhsa_reserve_vcc"                      0          0  0 Derived, ALL;
    ReserveFlatScratch   ".amdhsa_reserve_flat_scratch"             0          0  0 Derived, P::has_flat_scratch_reservation;
    ReserveXnackMask     ".amdhsa_reserve_xnack_mask"               0          0  0 Derived, P::has_xnack_mask_reservation;
    Round32              ".amdhsa_float_round_mode_32"              RSRC1      12 2 Bits(0), ALL;
    Round16And64         ".amdhsa_float_round_mode_16_64"           RSRC1      14 2 Bits(0), ALL;
    Denorm32             ".amdhsa_float_denorm_mode_32"             RSRC1      16 2 Bits(0), ALL;
    Denorm16And64        ".amdhsa_float_denorm_mode_16_64"          RSRC1      18 2 Bits(3), ALL;
    Dx10Clamp            ".amdhsa_dx10_clamp"                       RSRC1      21 1 Bits(1), P::has_ieee_mode;
    IeeeMode             ".amdhsa_ieee_mode"                        RSRC1      23 1 Bits(1), P::has_ieee_mode;
    Fp16Overflow         ".amdhsa_fp16_overflow"                    RSRC1      26 1 Bits(0), P::has_fp16_overflow_mode;
    TgSplit              ".amdhsa_tg_split"                         RSRC3      16 1 Bits(0), P::has_accum_offset;
    WgpMode              ".amdhsa_workgroup_processor_mode"         RSRC1      29 1 Bits(1), P::has_wgp_mode;
    MemoryOrdered        ".amdhsa_memory_ordered"                   RSRC1      30 1 Bits(1), P::has_memory_order_mode;
    ForwardProgress      ".amdhsa_forward_progress"                 RSRC1      31 1 Bits(1), P::has_memory_order_mode;
    SharedVgprs          ".amdhsa_shared_vgpr_count"                RSRC3      0  4 Bits(0), P::has_shared_vgprs;
    InstPrefetch         ".amdhsa_inst_pref_size"                   RSRC3      4  6 Bits(0), |p| p.inst_prefetch_bits() == 6;
                         ".amdhsa_inst_pref_size"                   RSRC3      4  8 Bits(0), |p| p.inst_prefetch_bits() == 8;
    RoundRobin           ".amdhsa_round_robin_scheduling"           RSRC1      21 1 Bits(0), P::has_round_robin_mode;
    TrapInvalid          ".amdhsa_exception_fp_ieee_invalid_op"     RSRC2      24 1 Bits(0), ALL;
    TrapDenormal         ".amdhsa_exception_fp_denorm_src"          RSRC2      25 1 Bits(0), ALL;
    TrapDivideByZero     ".amdhsa_exception_fp_ieee_div_zero"       RSRC2      26 1 Bits(0), ALL;
    TrapOverflow         ".amdhsa_exception_fp_ieee_overflow"       RSRC2      27 1 Bits(0), ALL;
    TrapUnderflow        ".amdhsa_exception_fp_ieee_underflow"      RSRC2      28 1 Bits(0), ALL;
    TrapInexact          ".amdhsa_exception_fp_ieee_inexact"        RSRC2      29 1 Bits(0), ALL;
    TrapIntDivideByZero  ".amdhsa_exception_int_div_zero"           RSRC2      30 1 Bits(0), ALL;

    SgprBlocks           ".wavelens_sgpr_blocks"                    RSRC1      6  4 Derived, ALL;
    Priority             ".wavelens_priority"                       RSRC1      10 2 Bits(0), ALL;
    Privileged           ".wavelens_priv"                           RSRC1      20 1 Bits(0), ALL;
    DebugMode            ".wavelens_debug_mode"                     RSRC1      22 1 Bits(0), ALL;
    Bulky                ".wavelens_bulky"                          RSRC1      24 1 Bits(0), ALL;
    DebugUser            ".wavelens_cdbg_user"                      RSRC1      25 1 Bits(0), ALL;
    TrapHandler          ".wavelens_trap_handler"                   RSRC2      6  1 Bits(0), P::has_ieee_mode;
    TrapAddressWatch     ".wavelens_exception_address_watch"        RSRC2      13 1 Bits(0), ALL;
    TrapMemory           ".wavelens_exception_memory"               RSRC2      14 1 Bits(0), ALL;
    LdsBlocks            ".wavelens_lds_blocks"                     RSRC2      15 9 Bits(0), ALL;
    ImageOp              ".wavelens_image_op"                       RSRC3      31 1 Bits(0), |p| p.inst_prefetch_bits() != 0;
    OtherRsrc1           ".wavelens_other_rsrc1"                    RSRC1      0 32 Rest, ALL;
    OtherRsrc2           ".wavelens_other_rsrc2"                    RSRC2      0 32 Rest, ALL;
    OtherRsrc3           ".wavelens_other_rsrc3"                    RSRC3      0 32 Rest, ALL;
    OtherProperties      ".wavelens_other_properties"               PROPERTIES 0 32 Rest, ALL;
    Reserved12           ".wavelens_reserved_12"                    3          0 32 Bits(0), ALL;
    Reserved24           ".wavelens_reserved_24"                    6          0 32 Bits(0), ALL;
    Reserved28           ".wavelens_reserved_28"                    7          0 32 Bits(0), ALL;
    Reserved32           ".wavelens_reserved_32"                    8          0 32 Bits(0), ALL;
    Reserved36           ".wavelens_reserved_36"                    9          0 32 Bits(0), ALL;
    Reserved40           ".wavelens_reserved_40"                    10         0 32 Bits(0), ALL;
    Reserved60           ".wavelens_reserved_60"                    15         0 32 Bits(0), ALL;
    Unchecked            ".wavelens_unchecked"                      0          0  0 Derived, ALL;
}
