//! Saying what `schedule::alerts` has decided to say: in the history, the outbox, and as a toast in herdr.

use super::outbox;
use crate::error::Result;
use crate::herdr::Herdr;
use crate::lane::Watch;
use crate::schedule::{self, Alerts, Decision, Snapshot};
use crate::store::Store;
use crate::text;

pub fn announce(store: &Store, snapshot: &Snapshot, alerts: Alerts) -> Result<()> {
    let Alerts { mut standing, fresh, .. } = alerts;
    if standing == snapshot.watch.alerts {
        return Ok(());
    }
    store.atomically(|| {
        fresh.iter().try_for_each(|notice| outbox::alert(store, snapshot, notice))?;
        store.update(snapshot.path(), |watch: &mut Watch| {
            // The coordinator may have been told since the snapshot.
            for (key, alert) in &mut standing {
                alert.told |= watch
                    .alerts
                    .get(key)
                    .is_some_and(|known| known.told && known.identity == alert.identity);
            }
            watch.alerts = standing;
        })
    })?;
    if let (Some(socket), Some((first, others))) = (&snapshot.watch.socket, fresh.split_first()) {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let (lane, text) = (first.lane.as_deref().unwrap_or_default(), first.with_next());
        let _ =
            Herdr::at(socket).notify(&format!("herdlane: {lane}{more}"), &text::line(&text, 200));
    }
    Ok(())
}

/// A watcher that ends shows its table, which a person who relies on `notify` is not there to read.
pub fn announce_last(store: &Store, mut snapshot: Snapshot, decision: &Decision) -> Result<()> {
    snapshot.watch = store.watch(snapshot.path())?;
    if outbox::commands(&snapshot.watch).is_empty() {
        return Ok(());
    }
    announce(store, &snapshot, schedule::last_alerts(&snapshot, decision))
}
