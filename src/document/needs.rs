//! The cells that name phases: which ones a row runs, and what it waits for.

use std::collections::HashSet;

use super::words::{
    MAX_PATH, after, after_word, ascii_dashes, bare, fold, is_dash, is_one_of, label, map_remarks,
    plain, quoted, says_none, single_spaced, without_links,
};
use super::{Headings, PhaseId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    One(PhaseId),
    Range(PhaseId, PhaseId),
    All,
    /// Other words: a stage of a task plan.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Phases {
        /// Another plan's file stem or path, as typed.
        plan: Option<String>,
        pick: Pick,
        /// The cell says `merged`.
        merged: bool,
    },
    Lane {
        name: String,
    },
    /// `Who: what`, as typed without marks. A remark stays: it may be all that tells two apart.
    Approval(String),
}

const ALL: [&str; 5] = ["all", "alle", "alles", "all phases", "alle phasen"];
const MERGED: [&str; 4] = ["merged", "gemergt", "gemerged", "gemerget"];
pub(super) const AND: [&str; 5] = ["and", "und", "sowie", "&", "+"];

/// Whether herdr takes this as an agent's name. Git takes all of those in a branch name.
pub fn is_lane_name(name: &str) -> bool {
    name.len() <= 32
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

/// The phases and ranges that `text` starts with, and the rest.
pub(super) fn leading_picks<'a>(text: &'a str, headings: &Headings) -> (Vec<Pick>, &'a str) {
    let take = |text: &'a str| PhaseId::take(text.trim_start(), headings.phase.as_deref());
    let next_item = |rest: &'a str| {
        let rest = rest.trim_start_matches([' ', ',', '+', '&']);
        take(after_word(rest, &AND).unwrap_or(rest))
    };
    // In `1 — 3D viewer`, the words after `3D` show that it belongs to the title.
    let stands_alone = |(_, rest): &(PhaseId, &'a str)| {
        !rest.trim_start().starts_with(char::is_alphanumeric) || next_item(rest).is_some()
    };
    let (mut picks, mut rest, mut next) = (Vec::new(), text, take(text));
    while let Some((first, tail)) = next {
        let gap = tail.trim_start();
        let to = Some(gap.trim_start_matches(is_dash))
            .filter(|to| to.len() < gap.len())
            .or_else(|| ["...", "..", "…", "to ", "bis "].iter().find_map(|to| after(gap, to)));
        let (pick, tail) = match to.and_then(take).filter(stands_alone) {
            Some((last, tail)) => (Pick::Range(first, last), tail),
            None => (Pick::One(first), tail),
        };
        picks.push(pick);
        rest = tail;
        next = next_item(rest).filter(stands_alone);
    }
    (picks, rest)
}

fn names_phase(text: &str, headings: &Headings) -> bool {
    text.split(' ').any(|word| PhaseId::take(word, headings.phase.as_deref()).is_some())
}

/// Phases with nothing after them but a title, as in `2 — Order API`.
fn only_picks(text: &str, headings: &Headings) -> Option<Vec<Pick>> {
    if is_one_of(text, &ALL) {
        return Some(vec![Pick::All]);
    }
    let (picks, rest) = leading_picks(text, headings);
    // `3D` and `4K` are words. As a phase, `3d` is written small.
    let is_word =
        |word: &str| word.starts_with(char::is_numeric) && word.ends_with(char::is_uppercase);
    let title = rest.trim_start().strip_prefix(|c| c == ':' || is_dash(c));
    let titled = !rest.starts_with('-')
        && title.is_some_and(|title| {
            title.contains(char::is_alphabetic)
                && !title.split(' ').any(|word| {
                    is_one_of(word, &["not", "nicht", "or", "oder"])
                        || (names_phase(word, headings)
                            && !(is_word(word) && rest.starts_with([' ', ':'])))
                })
        });
    (!picks.is_empty() && (titled || matches!(rest, "" | "." | ":"))).then_some(picks)
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty())
}

/// A board's `Phases` cell.
pub(super) fn picks(cell: &str, headings: &Headings) -> Result<Vec<Pick>, String> {
    const HINT: &str = "write phases such as `1`, `1, 3`, `2–4` or `all`";
    let text = bare(&label(cell));
    let mut picks = Vec::new();
    for item in items(&text).filter(|item| !says_none(item)) {
        let item = after_word(item, &AND).unwrap_or(item).trim_start();
        match only_picks(item, headings) {
            Some(found) => picks.extend(found),
            None if item.contains(char::is_alphabetic) => picks.push(Pick::Named(item.into())),
            None => return Err(format!("{} is not a phase; {HINT}", quoted(item))),
        }
    }
    if picks.is_empty() { Err(format!("the row names no phase; {HINT}")) } else { Ok(picks) }
}

/// One item of a list of needs, before its neighbours are taken into account.
enum Item {
    Phases(Option<String>, Vec<Pick>),
    Lane(String),
    Approval,
}

fn looks_like_plan(word: &str) -> bool {
    let dated = word.starts_with(|c: char| c.is_ascii_digit()) && word.matches('-').count() >= 3;
    dated || word.ends_with(".md")
}

/// The item, and whether it says `merged`.
fn item(typed: &str, headings: &Headings) -> Option<(Item, bool)> {
    let trim = |text| str::trim_matches(text, [' ', ':']);
    let lead = after_word(typed, &["after", "nach", "once", "when", "sobald"]);
    let mut text = lead.map_or(typed, trim);
    let mut merged = false;
    if let Some((head, last)) = text.rsplit_once(' ')
        && is_one_of(last.trim_end_matches('.'), &MERGED)
    {
        let linked = head
            .rsplit_once(' ')
            .filter(|(_, verb)| is_one_of(verb, &["is", "are", "ist", "sind"]));
        (text, merged) = (trim(linked.map_or(head, |(head, _)| head)), true);
    }
    let named = after_word(text, &["lane", "plan"]).filter(|name| name.starts_with(' '));
    let name = named.map_or(text, trim);
    let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
    let plan = first.trim_end_matches(':');
    let is_plan = looks_like_plan(&ascii_dashes(plan));
    if !is_plan && let Some(picks) = only_picks(text, headings) {
        return Some((Item::Phases(None, picks), merged));
    }
    // A number in the title leaves it unclear, unless the plan has a phase of that very title.
    if !is_plan && PhaseId::before_title(text).is_some_and(|(_, title)| !title.contains(':')) {
        return Some((Item::Phases(None, vec![Pick::Named(text.into())]), merged));
    }
    if !is_plan && let Some((who, what)) = text.split_once(':') {
        // `P1 merged User: mockups` lacks a comma; as an approval it would lose the phase.
        let ends_in_phase =
            merged && what.split(' ').any(|word| PhaseId::take_named(word, None).is_some());
        let clear = who.contains(char::is_alphabetic)
            && !names_phase(who, headings)
            && !who.split(' ').any(|word| is_one_of(word, &MERGED))
            && !ends_in_phase
            && !what.trim().is_empty()
            && !what.starts_with("//");
        return clear.then_some((Item::Approval, false));
    }
    let lane = ascii_dashes(name).to_lowercase();
    let picks = match only_picks(rest, headings) {
        Some(picks)
            if is_plan || plan.starts_with(char::is_alphabetic) && !names_phase(plan, headings) =>
        {
            picks
        }
        None if is_plan && merged && rest.is_empty() => vec![Pick::All],
        None if is_plan && merged => vec![Pick::Named(rest.into())],
        _ => {
            return (is_lane_name(&lane) && !says_none(&lane))
                .then_some((Item::Lane(lane), merged));
        }
    };
    Some((Item::Phases(Some(plan.into()), picks), merged))
}

/// Splits at `and`, except inside an approval or title, as in `Legal: terms and conditions`.
fn split_at_and(text: &str, headings: &Headings) -> Vec<String> {
    let words: Vec<&str> = text.split(' ').collect();
    let mut parts: Vec<String> = Vec::new();
    let (mut start, mut takes_words) = (0, false);
    for run in words.split(|word| is_one_of(word, &AND)) {
        let part = run.join(" ");
        let stands_alone = || {
            part.contains(':')
                || names_phase(&part, headings)
                || run.iter().any(|word| is_one_of(word, &MERGED))
        };
        match parts.last_mut() {
            Some(last) if takes_words && !stands_alone() => {
                last.extend([" ", words[start - 1], " ", &part]);
            }
            _ if part.is_empty() => {}
            _ => {
                takes_words = part.contains(':') || part.contains(" — ") || part.contains(" – ");
                parts.push(part);
            }
        }
        start += run.len() + 1;
    }
    parts
}

/// The items of a list, each without its remarks and with them.
fn parts(typed: &str, headings: &Headings) -> Vec<(String, String)> {
    // This stands in for a remark while the list is split, since a remark may hold commas.
    const REMARK: &str = "\u{fffc}";
    let mut remarks = Vec::new();
    let text = map_remarks(&typed.replace(REMARK, ""), |remark| {
        remarks.push(remark.to_string());
        " \u{fffc} "
    });
    let mut remarks = remarks.into_iter();
    let parts = items(&text).flat_map(|part| split_at_and(part, headings)).map(|part| {
        let word = |word: &str| if word == REMARK { remarks.next() } else { Some(word.into()) };
        let in_full = part.split(' ').filter_map(word).collect::<Vec<_>>().join(" ");
        (single_spaced(&part.replace(REMARK, "")), in_full.replace(") :", "):"))
    });
    parts.filter(|(part, _)| !part.is_empty()).collect()
}

/// The first remark for whose text `holds` is true.
fn find_remark(typed: &str, holds: impl Fn(&str) -> bool) -> Option<String> {
    let mut found = None;
    map_remarks(typed, |remark| {
        if found.is_none() && holds(remark.trim_matches(['(', ')', '[', ']', ' '])) {
            found = Some(remark.to_string());
        }
        ""
    });
    found
}

/// A remark such as `and 2` or `User: mockups`, whose condition would be lost with it.
fn adds_need(remark: &str, headings: &Headings) -> bool {
    const LEADS: [&str; 10] =
        ["also", "auch", "plus", "after", "nach", "until", "once", "sobald", "needs", "requires"];
    let mut rest = remark;
    while let Some(tail) = after_word(rest, &AND).or(after_word(rest, &LEADS)) {
        rest = tail.trim_start();
    }
    after(rest, "user:").is_some()
        || (rest.len() < remark.len() && !leading_picks(rest, headings).0.is_empty())
}

/// Whether a remark beside a dash only says again that nothing is waited for. Any other may name a condition.
fn confirms_none(remark: &str, headings: &Headings) -> bool {
    const BESIDE: &str = "independent independently parallel alongside unabhaengig";
    const FREE: &str = "can may start starts run runs ready now immediately at once right away any time \
        anytime first no none dependency dependencies deps prerequisites standalone foundation root \
        phase phases in of to from with and kann sofort starten startet jederzeit zuerst keine \
        abhaengigkeiten phasen von zu mit und";
    let is_in = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    let remark = fold(remark);
    let is_beside = remark.split(' ').any(|word| is_in(BESIDE, word))
        && !remark.split(' ').any(|word| is_in("once first no zuerst keine", word));
    remark.split(' ').all(|word| {
        is_in(FREE, word) || is_in(BESIDE, word) || (is_beside && names_phase(word, headings))
    })
}

/// A `Starts after` or `Depends on` cell.
pub(super) fn needs(cell: &str, headings: &Headings) -> Result<Vec<Need>, String> {
    let unclear = |text: &str| {
        format!(
            "cannot tell what {} waits for; write `P2 merged`, `<lane> merged`, \
             `<plan> P2 merged`, `Who: what` or a dash",
            quoted(text)
        )
    };
    let approvals: HashSet<_> = items(cell)
        .filter_map(|item| item.split_once(':'))
        .flat_map(|(_, what)| what.split(['[', ']']))
        .collect();
    let in_approval = |label: &str| approvals.contains(label);
    let typed = plain(&without_links(cell, |label, target| {
        let file = target.split('#').next().unwrap_or(target);
        match (file.ends_with(".md") && !file.contains(':'), only_picks(label, headings)) {
            (true, Some(_)) => format!("{file} {label}"),
            (true, None) if !label.contains(':') => match label
                .rsplit_once(' ')
                .filter(|(_, last)| PhaseId::take_named(last, None).is_some())
            {
                Some((_, phase)) => format!("{file} {phase}"),
                None if in_approval(label) => label.into(),
                None => file.into(),
            },
            _ => label.into(),
        }
    }));
    let text = bare(&typed);
    let is_none =
        says_none(&text) || is_one_of(&text, &["now", "at once", "immediately", "sofort"]);
    let is_lost = |remark: &str| match is_none {
        true => !confirms_none(remark, headings),
        false => adds_need(remark, headings),
    };
    if let Some(remark) = find_remark(&typed, is_lost) {
        return Err(format!(
            "{} is a remark, which is not waited for; take it out of its brackets, or delete it",
            quoted(&remark)
        ));
    }
    if is_none {
        return Ok(Vec::new());
    }
    let mut needs = Vec::new();
    // In `shop P1, P2 merged` and `api, web merged`, one `merged` closes the whole list.
    let (mut open_plan, mut open_lane, mut any_merged) = (None, None, false);
    for (part, in_full) in parts(&typed, headings) {
        let (item, merged) = item(&part, headings).ok_or_else(|| unclear(&part))?;
        match item {
            Item::Phases(plan, picks) => {
                open_plan = plan.or(open_plan);
                let need = |pick| Need::Phases { plan: open_plan.clone(), pick, merged: false };
                needs.extend(picks.into_iter().map(need));
            }
            Item::Lane(name) => {
                needs.push(Need::Lane { name });
                open_lane = Some(part);
            }
            Item::Approval => needs.push(Need::Approval(in_full)),
        }
        if merged {
            (open_plan, open_lane, any_merged) = (None, None, true);
        }
        if open_plan.as_ref().is_some_and(|plan: &String| plan.len() > MAX_PATH) {
            return Err(unclear(&text));
        }
    }
    for need in &mut needs {
        if let Need::Phases { merged, .. } = need {
            *merged = any_merged;
        }
    }
    match open_lane {
        Some(word) => Err(unclear(&word)),
        None if needs.is_empty() => Err(unclear(&text)),
        None => Ok(needs),
    }
}

#[cfg(test)]
mod tests;
