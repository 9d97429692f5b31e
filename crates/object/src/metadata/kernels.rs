//! What HSA metadata says of each kernel, in one pass.

use super::{Error, Reader, Token};

/// The parts of HSA metadata that a list of kernels needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary<'a> {
    /// `amdhsa.target`, such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub target: Option<&'a [u8]>,
    /// `amdhsa.kernels`.
    pub kernels: Vec<Kernel<'a>>,
}

/// One entry of `amdhsa.kernels`. Each field is the key of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// Its name in the source language.
    pub name: &'a [u8],
    /// The symbol of its descriptor, which ends in `.kd`.
    pub symbol: &'a [u8],
    /// SGPRs used.
    pub sgpr_count: Option<u32>,
    /// VGPRs used, with the AGPRs where they share an allocation.
    pub vgpr_count: Option<u32>,
    /// AGPRs used.
    pub agpr_count: Option<u32>,
    /// Stores of an SGPR to a spill place.
    pub sgpr_spill_count: Option<u32>,
    /// Stores of a VGPR to a spill place.
    pub vgpr_spill_count: Option<u32>,
    /// Bytes of LDS for a work-group.
    pub group_segment_fixed_size: Option<u32>,
    /// Bytes of scratch for a lane.
    pub private_segment_fixed_size: Option<u32>,
    /// Bytes of arguments.
    pub kernarg_segment_size: Option<u32>,
    /// Lanes in a wave.
    pub wavefront_size: Option<u32>,
    /// The most lanes in a work-group.
    pub max_flat_workgroup_size: Option<u32>,
    /// Whether it has a `.reqd_workgroup_size`.
    pub has_reqd_workgroup_size: bool,
    /// Whether it needs more scratch than the fixed size.
    pub uses_dynamic_stack: bool,
    /// The whole entry as MessagePack, for [`super::Value::read`].
    pub entry: &'a [u8],
}

/// Reads the kernels of an `NT_AMDGPU_METADATA` note.
pub fn kernels(note: &[u8]) -> Result<Summary<'_>, Error> {
    let mut summary = Summary::default();
    Reader::new(note).entries(|key, reader| {
        match key {
            b"amdhsa.kernels" => reader.items(|reader| kernel(reader).map(|kernel| summary.kernels.push(kernel)))?,
            b"amdhsa.target" => summary.target = reader.skip()?.string(),
            _ => _ = reader.skip()?,
        }
        Ok(())
    })?;
    Ok(summary)
}

fn kernel<'a>(reader: &mut Reader<'a>) -> Result<Kernel<'a>, Error> {
    let (mut kernel, start) = (Kernel::default(), reader.rest());
    reader.entries(|key, reader| {
        let value = reader.skip()?;
        let number = value.unsigned().and_then(|number| number.try_into().ok());
        match key {
            b".name" => kernel.name = value.string().unwrap_or_default(),
            b".symbol" => kernel.symbol = value.string().unwrap_or_default(),
            b".sgpr_count" => kernel.sgpr_count = number,
            b".vgpr_count" => kernel.vgpr_count = number,
            b".agpr_count" => kernel.agpr_count = number,
            b".sgpr_spill_count" => kernel.sgpr_spill_count = number,
            b".vgpr_spill_count" => kernel.vgpr_spill_count = number,
            b".group_segment_fixed_size" => kernel.group_segment_fixed_size = number,
            b".private_segment_fixed_size" => kernel.private_segment_fixed_size = number,
            b".kernarg_segment_size" => kernel.kernarg_segment_size = number,
            b".wavefront_size" => kernel.wavefront_size = number,
            b".max_flat_workgroup_size" => kernel.max_flat_workgroup_size = number,
            b".reqd_workgroup_size" => kernel.has_reqd_workgroup_size = true,
            b".uses_dynamic_stack" => kernel.uses_dynamic_stack = value == Token::Bool(true),
            _ => {}
        }
        Ok(())
    })?;
    kernel.entry = &start[..start.len() - reader.rest().len()];
    Ok(kernel)
}
