//! `wavelens ls`

use std::path::PathBuf;

use wavelens::inventory::{Filter, Inventory, Order};
use wavelens::select::Selection;
use wavelens::{Output, Result, listing};

use crate::Exit;
use crate::arguments::CodeArguments;
use crate::terminal::{self, Colour};

/// List every kernel with its target, size, resources and occupancy
#[derive(clap::Args)]
pub struct Ls {
    #[command(flatten)]
    code: CodeArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, help = "The form of the list")]
    format: Format,
    /// Sort by a figure, the worst first: occupancy, vgprs, agprs, sgprs, lds, scratch, spills, size…
    #[arg(short, long, value_name = "FIGURE")]
    sort: Option<Order>,
    /// Sort the best first
    #[arg(short, long, requires = "sort")]
    reverse: bool,
    /// Only the kernels that meet each condition, such as 'occupancy<4', 'lds>=32k', spills or limit=vgprs
    #[arg(short = 'w', long = "where", alias = "filter", value_name = "CONDITION", value_delimiter = ',')]
    filters: Vec<Filter>,
    /// Show names as the symbol table has them
    #[arg(long)]
    mangled: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A table
    Text,
    /// JSON Lines, one for each kernel
    Json,
}

impl Ls {
    pub fn run(self) -> Result<Exit> {
        let format = match self.format {
            Format::Text => listing::Format::Text,
            Format::Json => listing::Format::Json,
        };
        let mut selections = self.code.selections(self.code.objects()?).peekable();
        let errors = Vec::from_iter(std::iter::from_fn(|| selections.next_if(Result::is_err)));
        let file_column = file_column(&self.code.files, selections.peek().and_then(|first| first.as_ref().ok()));
        let Ls { mangled, filters, sort: order, reverse, .. } = self;
        let inventory = Inventory { format, mangled, file_column, filters, order, reverse };
        terminal::deliver(Output::stdout(), Colour::Never, self.code.jobs, |destination| {
            inventory.write(errors.into_iter().chain(selections), destination)
        })
    }
}

/// The width of the column of file names, if kernels can come from more than one file.
fn file_column(files: &[PathBuf], first: Option<&Selection>) -> Option<usize> {
    const WIDEST: usize = 48;
    let is_zipped = first.is_some_and(|first| first.object.origin().zipped().is_some());
    if is_zipped || files.iter().any(|file| file.is_dir()) {
        return Some(WIDEST);
    }
    files.iter().map(|file| file.to_string_lossy().chars().count().min(WIDEST)).max().filter(|_| files.len() > 1)
}
