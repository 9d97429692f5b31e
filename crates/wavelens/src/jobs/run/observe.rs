//! The jobs that say what a run did.

use wavelens_base::Result;
use wavelens_emulator::observe::Step;
use wavelens_emulator::{Dispatch, Launch, WaveId};
use wavelens_views::run::{Build, Counted};

use super::Kernel;

impl Kernel {
    /// Counts what each instruction does, in a run on a copy of the launch. It looks for no faults.
    ///
    /// ```
    /// # use wavelens::run::Launch;
    /// # use wavelens::{Code, Input, ReadOptions};
    /// let source = Input::from_bytes("k.s", "v_lshlrev_b32 v1, 3, v0\nds_write_b32 v1, v0\ns_endpgm\n");
    /// let code = Code::of_input(source, ReadOptions { target: Some("gfx942".parse()?), ..ReadOptions::default() });
    /// let mut launch = Launch::new(&[1], &[64]);
    /// launch.lds = 512;
    ///
    /// let counted = code.kernel()?.count(&launch)?;
    /// assert_eq!(Vec::from_iter(counted.counts.iter().map(|(_, count)| count.conflicts)), [0, 2, 0]);
    /// # Ok::<(), wavelens::Error>(())
    /// ```
    pub fn count(&self, launch: &Launch) -> Result<Counted> {
        let counts = self.rehearse(launch, |dispatch, threads| dispatch.count(threads))?;
        Ok(Counted { build: self.build(), counts })
    }

    /// Hands over each step of one wave, in a run on a copy of the launch. It fails if the launch has no such wave.
    pub fn follow(
        &self,
        launch: &Launch,
        wave: WaveId,
        mut on_step: impl FnMut(Step) -> Result<()> + Send,
    ) -> Result<()> {
        self.completed(launch)?.follow(&self.object, &self.function, wave, &mut on_step)
    }

    /// Its code object, in which counts and steps have their places.
    pub fn build(&self) -> Build {
        Build { object: self.object.clone(), source: self.source.clone() }
    }

    /// Gives `run` a copy of the launch that is ready to run, and a number of threads.
    pub(super) fn rehearse<T>(
        &self,
        launch: &Launch,
        run: impl FnOnce(&mut Dispatch, usize) -> Result<T>,
    ) -> Result<T> {
        let mut copy = self.completed(launch)?;
        let mut dispatch = Dispatch::new(&self.object, &self.function, &mut copy)
            .map_err(|error| self.object.origin().blame(error))?;
        let threads = dispatch.threads(self.threads);
        run(&mut dispatch, threads)
    }

    /// A copy of the launch, with what Triton adds.
    fn completed(&self, launch: &Launch) -> Result<Launch> {
        let mut copy = launch.copy()?;
        self.complete(&mut copy).map(|()| copy)
    }
}
