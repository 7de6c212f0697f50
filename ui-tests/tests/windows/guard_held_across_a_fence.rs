fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        let mine = window.local()?;
        window.fence(|epoch| epoch.put(&mine, 0, 0))
    })
}
