//! Draws the task graph. It shows the program's own dependencies, so it is the same in each mode and
//! at any speed.

use super::history::{Edge, History};
use super::tiling::Tiling;
use super::{Origin, State, Task, Use};

impl State {
    pub(super) fn draw(&mut self, task: &Task) {
        let Some(number) = self.observer.next_node() else {
            return;
        };
        let mut after = Vec::new();
        for Use {
            part,
            access,
            parameter,
        } in &task.uses
        {
            let (record, name) = (&mut self.data[part.datum.id.0], &part.datum.name);
            let name = match (name.given.lock().clone(), name.origin) {
                (Some(given), _) => given,
                (None, Origin::Scratch | Origin::Queue) => String::new(),
                (None, Origin::User(_) | Origin::History) => (*parameter).to_owned(),
            };
            let blank = || Box::new(Tiling::new(part.datum.size.len, History::default()));
            let history = record.history.get_or_insert_with(blank);
            history.touch(&part.region, number, *access, |earlier, edge| {
                if edge == Edge::Follows && earlier != number {
                    after.push((earlier as u64, name.clone()));
                }
            });
        }
        let place = match task.is_on_its_site() {
            true => task.site.place.to_string(),
            false => "host".to_owned(),
        };
        self.observer.draw(number, &task.label.name, &place, &after);
    }
}
