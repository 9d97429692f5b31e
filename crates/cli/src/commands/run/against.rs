//! `wavelens run --against`

use std::path::PathBuf;

use wavelens::isa::Target;
use wavelens::run::{Compared, Kernel, Launch, Run, Tolerance};
use wavelens::select::Pattern;
use wavelens::{Code, ReadOptions, Result};
use wavelens_base::wording::counted;

use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing two builds")]
pub struct AgainstArguments {
    /// Run the same launch on this build too, and compare every buffer
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// The target in OTHER [default: its only one, else that of FILE]
    #[arg(long, value_name = "TARGET", requires = "against")]
    against_target: Option<Target>,
    /// The kernel in OTHER [default: the one with the same name, else its only one]
    #[arg(long, value_name = "KERNEL", requires = "against")]
    against_kernel: Option<String>,
    /// Let a float differ by this much [default: the bits must be the same]
    #[arg(long, value_name = "X", requires = "against", value_parser = tolerance)]
    atol: Option<f64>,
    /// Let a float differ by this share of OTHER's value, on top of --atol
    #[arg(long, value_name = "X", requires = "against", value_parser = tolerance)]
    rtol: Option<f64>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("a tolerance is a number from 0 up, such as 1e-5")
}

impl AgainstArguments {
    /// The other build of a kernel that was read with these options.
    pub fn kernel(&self, like: &Kernel, options: ReadOptions) -> Result<Option<Kernel>> {
        let (target, kernel) = (self.against_target, self.against_kernel.as_deref().map(Pattern::new));
        let open = |path| Code::open([path], ReadOptions { target, kernel, ..options }).kernel_like(like);
        self.against.as_ref().map(open).transpose()
    }

    /// Runs the kernel, and any other build of it. The run has the findings of both, as `sift` leaves them.
    pub fn run(
        &self,
        kernel: &Kernel,
        other: Option<&Kernel>,
        launch: &mut Launch,
        sift: impl Fn(Run) -> Run,
    ) -> Result<(Run, Option<Compared>)> {
        let Some(other) = other else { return Ok((sift(kernel.run(launch)?), None)) };
        let compared = kernel.run_against(other, launch, self.tolerance())?;
        let mut run = sift(compared.own.clone());
        run.findings.extend(sift(compared.other.clone()).findings);
        Ok((run, Some(compared)))
    }

    fn tolerance(&self) -> Option<Tolerance> {
        self.atol.or(self.rtol)?;
        Some(Tolerance { absolute: self.atol.unwrap_or(0.), relative: self.rtol.unwrap_or(0.) })
    }

    /// Says how the comparison went.
    pub fn conclude(&self, compared: &Compared, is_text: bool) {
        let written = counted(compared.written as u64, "written buffer");
        match compared.differences.len() {
            _ if compared.written == 0 => terminal::warning("neither build stored to a buffer, so this proves nothing"),
            _ if !is_text => {}
            0 if self.tolerance().is_some() => {
                terminal::status("same", format_args!("{written}, within the tolerance"))
            }
            0 => terminal::status("same", format_args!("{written}, bit for bit")),
            differing => terminal::status("different", format_args!("{differing} of {written}")),
        }
    }
}
