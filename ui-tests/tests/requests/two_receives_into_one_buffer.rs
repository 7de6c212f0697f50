fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = [0.0; 8];
        world.scope(|scope| {
            let first = world.irecv(scope.lend_mut(&mut data), 0, 0)?;
            let second = world.irecv(scope.lend_mut(&mut data), 0, 1)?;
            world.wait_all([first, second]).map(drop)
        })
    })
}
