//! Pucks on a rink. It shows the two kinds of things that are not state: a map, and a helper.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Vector};
use tickshard::prelude::*;

const TICK_RATE: u32 = 30;
const MAX_PUSH: f32 = 10.0;

/// The map is worked out once, and all rooms on all cores share it. It is the centre and the half size of each wall.
static WALLS: LazyLock<Vec<(Vector, Vector)>> = LazyLock::new(|| {
    let sides = [Vector::X, -Vector::X, Vector::Y, -Vector::Y];
    sides.map(|side| (6.0 * side, side.abs() + 7.0 * side.perp().abs())).into()
});

/// All that is saved.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rink {
    pucks: BTreeMap<String, Puck>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Puck {
    place: [f32; 2],
    velocity: [f32; 2],
}

/// The room's helper. It follows from the state and the map, so it can be built again at any time.
struct Physics {
    world: PhysicsWorld,
    bodies: BTreeMap<String, RigidBodyHandle>,
}

impl Physics {
    fn of(rink: &Rink) -> Self {
        let mut physics = Self { world: PhysicsWorld::new(), bodies: BTreeMap::new() };
        physics.world.gravity = Vector::ZERO;
        physics.world.integration_parameters.dt = 1.0 / TICK_RATE as f32;
        for &(centre, half) in WALLS.iter() {
            let wall = ColliderBuilder::cuboid(half.x, half.y).translation(centre).restitution(1.0);
            physics.world.insert_collider(wall, None);
        }
        rink.pucks.iter().for_each(|(player, puck)| physics.add(player, puck));
        physics
    }

    fn add(&mut self, player: &str, puck: &Puck) {
        let body = RigidBodyBuilder::dynamic().translation(puck.place.into()).linvel(puck.velocity.into());
        let (body, _) = self.world.insert(body, ColliderBuilder::ball(0.5).restitution(1.0));
        self.bodies.insert(player.into(), body);
    }
}

impl Game for Rink {
    /// The velocity to give one's puck.
    type Command = [f32; 2];
    const SETTINGS: Settings = Settings::ticking(TICK_RATE).max_players(4);

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|rink, cx| {
            let puck = Puck { place: [0.0, 2.0 * rink.pucks.len() as f32 - 3.0], ..Puck::default() };
            cx.helper(|| Physics::of(rink)).add(&who.id, &puck);
            rink.pucks.insert(who.id.clone(), puck);
        })
    }

    fn command(room: Ask<Self>, who: &Player, push: [f32; 2]) -> Verdict {
        room.accept(|rink, cx| {
            let velocity = Vector::from(push.map(|speed| speed.clamp(-MAX_PUSH, MAX_PUSH)));
            let physics = &mut *cx.helper(|| Physics::of(rink));
            physics.world.bodies[physics.bodies[&who.id]].set_linvel(velocity, true);
            // The state must have the change too, or a crash before the next tick would lose it.
            rink.pucks.entry(who.id.clone()).and_modify(|puck| puck.velocity = velocity.into());
        })
    }

    fn tick(&mut self, cx: &mut Cx, _: f64) {
        let mut physics = cx.helper(|| Physics::of(self));
        physics.world.step();
        for (player, puck) in &mut self.pucks {
            let body = &physics.world.bodies[physics.bodies[player]];
            *puck = Puck { place: body.translation().into(), velocity: body.linvel().into() };
        }
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(&see.game.pucks)
    }
}

#[test]
fn a_puck_slides_on_through_a_crash_and_bounces_off_the_wall() {
    let mut room = tickshard::testing::TestRoom::<Rink>::new();
    room.join("ann").unwrap();
    room.send("ann", [3.0, 0.0]).unwrap();
    room.crash();
    room.advance_ms(1_000);
    let Puck { place: [x, _], velocity } = room.state().pucks["ann"];
    assert!((2.8..3.2).contains(&x) && velocity == [3.0, 0.0], "it is at {x}, going {velocity:?}");

    room.restart();
    room.advance_ms(1_000);
    let Puck { place: [x, _], velocity: [speed, _] } = room.state().pucks["ann"];
    assert!(x < 4.5 && speed < -2.0, "it is at {x}, going {speed}");
}
