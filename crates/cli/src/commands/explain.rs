//! `wavelens explain`

use std::io::{IsTerminal, Write};

use wavelens::explain::Explanation;
use wavelens::{Input, Output, Result};

use crate::Exit;
use crate::arguments::TargetArguments;
use crate::terminal::Colour;

/// Say what an instruction does and draw its fields, or explain a mnemonic, a rule or a directive
#[derive(clap::Args)]
pub struct Explain {
    /// Words such as 'd761000b 042d4001', an instruction such as 'v_add_f32 v0, 1.0, v1', a mnemonic, a pattern such as
    /// 'v_mfma*', a rule such as missing-wait, or a directive; `-` is standard input
    #[arg(value_name = "WORDS|TEXT", required = true)]
    question: Vec<String>,
    #[command(flatten)]
    target: TargetArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, help = "The form of the output")]
    format: Format,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A drawing and tables
    Text,
    /// JSON Lines, one for each instruction
    Json,
}

impl Explain {
    pub fn run(self) -> Result<Exit> {
        let mut question = self.question.join(" ");
        if question == "-" {
            question = Input::open("-")?.text().into();
        }
        let coloured = self.color.is_on(std::io::stdout().is_terminal());
        let mut output = Output::stdout();
        for (place, explanation) in Explanation::of(&question, self.target.options())?.iter().enumerate() {
            match self.format {
                Format::Text => write!(output, "{}{}", "\n".repeat(place.min(1)), explanation.to_text(coloured))?,
                Format::Json => writeln!(output, "{}", explanation.to_json_line())?,
            }
        }
        output.finish().map(|()| Exit::Done)
    }
}
