//! `tasks new` and `tasks run`.

mod following;
mod new;
mod run;
mod terms;

pub use new::new;
pub use run::run;
pub use terms::Options;
