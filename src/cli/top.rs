//! The dashboard's terminal. Looking, reading keys and each command have a thread, so the screen never waits.

use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::mem::ManuallyDrop;
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::args::Top;
use super::{env, out};
use crate::error::{Context, Error, Result};
use crate::herdr::Herdr;
use crate::lane::SECOND;
use crate::observe::Observer;
use crate::repo::Repo;
use crate::report::overview::Overview;
use crate::sys::{self, process};
use crate::view::dashboard::{Command, Dashboard, Request};

enum News {
    Looked(Box<Result<Overview>>),
    Terminal(event::Event),
    Ended(Command, Result<String>),
    End,
}

/// `popup`: the dashboard covers herdr's panes, so a jump to one ends it.
pub fn top(repo: Repo, args: &Top, popup: bool) -> Result<()> {
    let board = repo.find_board(args.board.as_deref())?;
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    if !(args.json || has_terminal) {
        return Err(Error::new("the dashboard needs a terminal")
            .next("use `herdlane status`, or `herdlane top --json`"));
    }
    let mut observer = Observer::new(repo.clone(), board);
    let progress = out::Progress::start("looking");
    let overview = Overview::take(&mut observer)?;
    drop(progress);
    if args.json {
        return out::json(&overview.json());
    }
    let mut dashboard = Dashboard::new(overview, env::style().colour);

    let (tell, news) = mpsc::channel();
    let (hurry, hurried) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let _restore = Restore;
    // Dropped, it would complain on a terminal that may be gone, and panic at that.
    let mut terminal = ManuallyDrop::new(ratatui::try_init()?);
    execute!(io::stdout(), EnableBracketedPaste)?;
    essential(&tell, move |_| _ = signals.forever().next());
    essential(&tell, move |tell| look(observer, tell, &hurried));
    essential(&tell, |tell| {
        while event::read().is_ok_and(|event| tell.send(News::Terminal(event)).is_ok()) {}
    });

    loop {
        terminal.draw(|frame| dashboard.draw(frame))?;
        for news in [news.recv()?].into_iter().chain(news.try_iter()) {
            match news {
                News::End => return Ok(()),
                News::Looked(look) => dashboard.see(*look),
                News::Ended(command, outcome) => {
                    dashboard.ended(&command, outcome);
                    let _ = hurry.send(());
                }
                News::Terminal(event::Event::Paste(text)) => dashboard.paste(&text),
                News::Terminal(event::Event::Key(key)) => match dashboard.press(key) {
                    Some(Request::Quit) => return Ok(()),
                    Some(Request::Jump { socket, pane }) => match Herdr::at(socket).focus(&pane) {
                        Ok(()) if popup => return Ok(()),
                        Ok(()) => dashboard.tell(Ok(format!("herdr shows pane {pane}"))),
                        Err(failure) => dashboard.tell(Err(failure.into())),
                    },
                    Some(Request::Run(command)) => {
                        let (started, tell) = (start(&repo, &command), tell.clone());
                        thread::spawn(move || {
                            tell.send(News::Ended(command, started.and_then(outcome))).is_ok()
                        });
                    }
                    None => {}
                },
                News::Terminal(_) => {}
            }
        }
    }
}

struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = (execute!(io::stdout(), DisableBracketedPaste, Show), ratatui::try_restore());
    }
}

/// A thread whose end, by a panic too, ends the dashboard.
fn essential(tell: &Sender<News>, work: impl FnOnce(&Sender<News>) + Send + 'static) {
    let tell = tell.clone();
    thread::spawn(move || {
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&tell)));
        let _ = tell.send(News::End);
    });
}

/// Looks again when the history grows. Otherwise every second, but for no more than a tenth of the time.
fn look(mut observer: Observer, tell: &Sender<News>, hurried: &Receiver<()>) {
    let (mut due, mut known) = (sys::now() + SECOND, None);
    loop {
        let hurry = match hurried.recv_timeout(Duration::from_millis(250)) {
            Err(RecvTimeoutError::Disconnected) => return,
            woken => woken.is_ok(),
        };
        let latest = observer.repo.own.reading_store().and_then(|store| store.last_entry()).ok();
        let began = sys::now();
        if std::mem::replace(&mut known, latest) != latest || hurry || began >= due {
            let look = observer.repo.reload_config().and_then(|()| Overview::take(&mut observer));
            let _ = tell.send(News::Looked(look.into()));
            due = began + SECOND.max(10 * (sys::now() - began));
        }
    }
}

/// In a process of its own, so that closing the dashboard cuts no merge short.
fn start(repo: &Repo, command: &Command) -> Result<(Child, File)> {
    let printed = tempfile::tempfile()?;
    let mut child = process::command(&repo.env.exe, repo.checkout());
    child.args(&command.args).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
    Ok((process::detach(&mut child).context(&command.name)?, printed))
}

fn outcome((mut child, mut printed): (Child, File)) -> Result<String> {
    let status = child.wait()?;
    printed.rewind()?;
    let printed = io::read_to_string(printed)?;
    let said = printed.lines().skip_while(|line| line.starts_with("warning: "));
    let said = said.collect::<Vec<_>>().join("\n");
    if status.success() { Ok(said) } else { Err(Error::new(said.replace("\n  next:", ";"))) }
}
