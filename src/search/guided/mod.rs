//! The searches directed by a [`GuidanceModel`](crate::guide::GuidanceModel). All but
//! [`ProposalReplay`] populate the bank of an [`Engine`](super::Engine), which samples examples,
//! unifies and minimizes for them.

mod beam;
mod builder;
mod fitness;
mod genetic;
mod local_repair;
mod replay;

pub use beam::BeamSearch;
pub use genetic::GeneticSearch;
pub use local_repair::LocalRepair;
pub use replay::ProposalReplay;
