typedef struct {
    float x, y, z;
    float vx, vy, vz;
} Particle;

kernel void advance(global Particle *particles, float dt, uint count) {
    uint i = get_global_id(0);
    if (i >= count)
        return;
    Particle p = particles[i];
    p.vy -= 9.81f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy *= -0.5f;
    }
    particles[i] = p;
}
