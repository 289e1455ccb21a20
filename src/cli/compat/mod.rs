//! The options and response formats of cvc5 and CVC4, for tools written against them.

mod arguments;
mod options;
mod outputs;
mod response;
mod settings;

pub use arguments::{add_help_entries, extract_options};
pub use options::{get_option, set_option};
pub use response::Reply;
pub use settings::{Settings, StatsFormat};
