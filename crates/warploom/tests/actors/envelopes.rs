//! What travels with a message.

use warploom::Result;
use warploom::actor::{Envelope, Timestamp};
use warploom::prelude::*;

use crate::cases::another_device;
use crate::waiting::PATIENCE;

/// Tells the next what it saw of its message, and the time.
#[actor]
fn witness(me: Actor<Option<Envelope>>, _: &(), _: Option<Envelope>, next: ActorId) -> Timestamp {
    me.send(next, Some(me.envelope())).unwrap();
    me.now()
}

fn each_hop_has_an_envelope_that_leads_back_to_the_host(ctx: &Context) -> Result<()> {
    let spawn = |ctx: &Context, next| ctx.spawn(con(1), witness(&ctx.data(vec![()]), next));
    let last = &spawn(ctx, ActorId::HOST)?[0];
    let (near, far) = (
        spawn(ctx, last.id())?,
        spawn(&ctx.on(&another_device()), last.id())?,
    );

    let sent = last.send(None, PATIENCE)?;
    let parts = |e: Envelope| (e.source, e.destination, e.id, e.correlation);
    assert_eq!(parts(sent), (ActorId::HOST, last.id(), 1, 1));
    assert_eq!(
        last.receive::<Option<Envelope>>(PATIENCE)?.message,
        Some(sent)
    );

    for (first, number) in [(&near[0], 2), (&far[0], 3)] {
        let mut reply = first.try_ask(None)?;
        let letter = last.receive::<Option<Envelope>>(PATIENCE)?;
        let hops = [reply.envelope(), letter.message.unwrap(), letter.envelope];
        let expected = [
            (ActorId::HOST, first.id(), number, number),
            (first.id(), last.id(), 1, number),
            (last.id(), ActorId::HOST, number, number),
        ];
        assert_eq!(hops.map(parts), expected);
        assert_eq!(
            hops.map(|hop| hop.timestamp.node()),
            hops.map(|hop| hop.source.number())
        );
        let [asked, passed, reported] = hops.map(|hop| hop.timestamp);
        assert!(asked < passed && passed < reported && reported < ctx.clock().now());
        assert!(passed <= reply.wait(PATIENCE)?);
    }

    near.broadcast(None, PATIENCE)?;
    assert_eq!(
        last.receive::<Option<Envelope>>(PATIENCE)?
            .envelope
            .correlation,
        4
    );
    Ok(())
}

everywhere!(nvrtc: each_hop_has_an_envelope_that_leads_back_to_the_host);
