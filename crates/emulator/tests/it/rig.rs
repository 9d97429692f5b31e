//! Runs a few lines of source on one buffer.

use wavelens_assembler::{Format, Options, assemble};
use wavelens_emulator::wave::Wave;
use wavelens_emulator::{Buffer, Dispatch, Fault, FaultKind, Launch, Probe, Site, WaveId};
use wavelens_isa::Target;
use wavelens_object::{CodeObject, Input};

/// `+64` after the target asks for wave64.
pub fn built(target: &str, source: &str, format: Format) -> CodeObject {
    let (name, wave) = target.strip_suffix("+64").map_or((target, None), |name| (name, Some(wavelens_isa::Wave::W64)));
    let target: Target = name.parse().unwrap();
    let input = Input::from_bytes("test.s", source.replace(';', "\n"));
    let mut assembly = assemble(&input, &Options { target: Some(target), wave, ..Options::default() });
    let bytes = assembly.write(format).unwrap_or_else(|| panic!("{source}: {:?}", assembly.diagnostics));
    let options = wavelens_object::Options { target: Some(target), wave };
    let origin = input.as_raw(options).unwrap().origin().clone();
    CodeObject::parse(origin, bytes.into(), options, &mut Vec::new()).unwrap()
}

pub struct Rig {
    object: CodeObject,
    pub launch: Launch,
}

pub struct Ran {
    /// The first wave, as its last instruction left it.
    pub wave: Wave,
    pub memory: Vec<u32>,
    pub faults: Vec<Fault>,
}

struct FirstWave(Option<Wave>);

impl Probe for FirstWave {
    fn after(&mut self, id: WaveId, _: &Site, wave: &Wave) {
        if id == WaveId::default() {
            self.0 = Some(wave.clone());
        }
    }
}

impl Rig {
    /// One wave, with 2 KiB of LDS. `;` parts the lines. s[8:9] points at 256 words that count from 100, v0 is the
    /// lane, and v1 is four times that.
    pub fn new(target: &str, lines: &str) -> Rig {
        let source = format!("s_load_dwordx2 s[8:9], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; {lines}; s_endpgm");
        let object = built(target, &source, Format::Relocatable);
        let mut launch = Launch::new(&[1], &[object.target().wave.lanes()]);
        launch.push_buffer(Buffer::of(&Vec::from_iter(100..356u32)).unwrap());
        launch.lds = 2048;
        Rig { object, launch }
    }

    pub fn sized(mut self, grid: u32, block: u32) -> Rig {
        (self.launch.grid, self.launch.block) = (vec![grid], vec![block]);
        self
    }

    /// Runs it with a probe and without, which must come to the same.
    pub fn run(mut self) -> Ran {
        let (before, mut first) = (self.launch.buffer(0).bytes().to_vec(), [FirstWave(None)]);
        let (faults, memory) = self.on_threads(1);
        self.launch.buffers[0].1.bytes_mut().copy_from_slice(&before);
        let probed = self.dispatch().run_probed(&mut first).unwrap();
        assert_eq!(self.launch.buffer(0).values::<u32>(), memory);
        assert!(probed.faults.iter().map(|it| it.kind).eq(faults.iter().map(|it| it.kind)));
        Ran { wave: first[0].0.take().unwrap(), memory, faults }
    }

    pub fn on_threads(&mut self, threads: usize) -> (Vec<Fault>, Vec<u32>) {
        (self.dispatch().run(threads).unwrap().faults, self.launch.buffer(0).values().to_vec())
    }

    /// The faults that a run with checks finds. Its first load is waited for, and a second argument points at 2 KiB.
    pub fn checked(target: &str, (grid, block): (u32, u32), lines: &str, threads: usize) -> Vec<Fault> {
        let wait = if target.starts_with("gfx12") { "s_wait_kmcnt 0" } else { "s_waitcnt 0" };
        let mut rig = Rig::new(target, &format!("{wait}; {lines}")).sized(grid, block);
        rig.launch.push_buffer(Buffer::of(&[0u32; 512]).unwrap());
        rig.dispatch().run_checked(threads).unwrap().faults
    }

    fn dispatch(&mut self) -> Dispatch<'_> {
        Dispatch::new(&self.object, &self.object.functions()[0], &mut self.launch).unwrap()
    }
}

/// Runs lines that have no fault.
pub fn run(target: &str, lines: &str) -> Ran {
    let ran = Rig::new(target, lines).run();
    assert_eq!(ran.faults, [], "{target}: {lines}");
    ran
}

/// The one fault of some lines.
pub fn fault(target: &str, lines: &str) -> (FaultKind, String) {
    let [fault] = Rig::new(target, lines).run().faults.try_into().unwrap();
    (fault.kind, fault.message)
}

impl Ran {
    /// Holds each lane of a VGPR against a function of its number.
    #[track_caller]
    pub fn has(&self, register: u16, wanted: impl Fn(u32) -> u32) -> &Ran {
        let lanes = self.wave.lanes();
        assert_eq!(self.wave.vector(register)[..lanes], Vec::from_iter((0..lanes as u32).map(wanted)), "v{register}");
        self
    }
}
