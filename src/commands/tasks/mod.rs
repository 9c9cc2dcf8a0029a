//! `tasks new`, `tasks run` and `tasks drop`.

mod following;
mod give_up;
mod naming;
mod new;
mod pending;
mod run;
mod terms;

pub use give_up::{forget, give_up, is_discarded};
pub use new::new;
pub use pending::pending;
pub use run::run;
pub use terms::Options;
