//! Saying what `schedule::alerts` has decided to say: in the history, and as a toast in herdr.

use crate::error::Result;
use crate::herdr::Herdr;
use crate::lane::Watch;
use crate::schedule::{Alerts, Snapshot};
use crate::store::Store;
use crate::text;

pub fn announce(store: &Store, snapshot: &Snapshot, alerts: Alerts) -> Result<()> {
    let Alerts { mut standing, fresh, .. } = alerts;
    if standing == snapshot.watch.alerts {
        return Ok(());
    }
    store.atomically(|| {
        fresh
            .iter()
            .try_for_each(|(lane, text)| store.log(snapshot.path(), Some(lane), "alert", text))?;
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
    if let (Some(socket), Some(((lane, text), others))) =
        (&snapshot.watch.socket, fresh.split_first())
    {
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let _ =
            Herdr::at(socket).notify(&format!("herdlane: {lane}{more}"), &text::line(text, 200));
    }
    Ok(())
}
