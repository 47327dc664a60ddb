-- Applies one chunk once: all of it and its marker, or nothing.
--
-- KEYS: the marker, then each write's key.
-- ARGV: the generation, the chunk's sequence number, the mode, the TTL or '', and 'renew' or ''. Then, for each command:
--   its write's number, its key's place, how many arguments it has, its name, and those arguments.
-- Modes: 'next' needs all earlier chunks applied; 'check' only checks that; 'later' allows for gaps.
-- Returns OK; or the marker's sequence number, if chunks are missing; or -1, if this one broke off earlier; or pairs of
-- a refused write's number and its error.
local sequence, mode, ttl, renews = tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5] == 'renew'
local version, generation, applied, begun =
  unpack(redis.call('HMGET', KEYS[1], 'version', 'generation', 'sequence', 'begun'))
if version and version ~= '1' then
  return redis.error_reply('ERR the marker ' .. KEYS[1] .. ' was written by a newer version of Weir')
end
if tonumber(ARGV[1]) < tonumber(generation or 0) then
  return redis.error_reply('ERR a newer process has taken this job over')
end
applied = tonumber(applied or 0)
if sequence > applied + 1 and mode ~= 'later' then
  return applied
elseif sequence <= applied or mode == 'check' then
  return redis.status_reply('OK')
elseif begun == ARGV[2] then
  return -1
end

-- Redis has no rollback. An increment can fail for its key's value, so increments go first, to be undone. Any other
-- command can fail only for its key's type, which a read of the same type shows.
local increments = {INCRBY = 'GET', INCRBYFLOAT = 'GET', HINCRBY = 'HGET', HINCRBYFLOAT = 'HGET'}
local appends = {LPUSH = true, RPUSH = true, PUBLISH = true, ZINCRBY = true}
local probes = {
  HSET = 'HLEN', HSETNX = 'HLEN', HDEL = 'HLEN', SADD = 'SCARD', SREM = 'SCARD', LPUSH = 'LLEN', RPUSH = 'LLEN',
  ZADD = 'ZCARD', ZINCRBY = 'ZCARD', ZREM = 'ZCARD', PFADD = 'PFCOUNT',
}

local function each_command(visit)
  local at = 6
  while at <= #ARGV do
    local last = at + 3 + tonumber(ARGV[at + 2])
    visit(ARGV[at], ARGV[at + 3], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 4, last))
    at = last + 1
  end
end

local function require_right(name, ...)
  if redis.acl_check_cmd and not redis.acl_check_cmd(name, ...) then
    error('NOPERM the user may not run ' .. name, 0)
  end
end
redis.call('HSET', KEYS[1], 'version', '1')
if ttl ~= '' then
  require_right('EXPIRE', KEYS[1], ttl)
  require_right('TTL', KEYS[1])
end
-- Redis has checked the rights to all keys, but not those to channels.
local checked, is_repeatable = {}, true
each_command(function(_, name, key, ...)
  if checked[name] then
    return
  end
  checked[name] = name ~= 'PUBLISH'
  require_right(name, key, ...)
  if increments[name] == 'GET' then
    require_right('GET', key)
    require_right('SET', key, '0')
    require_right('DEL', key)
  elseif increments[name] then
    require_right('HGET', key, '')
    require_right('HDEL', key, '')
  end
  is_repeatable = is_repeatable and not (increments[name] or appends[name])
end)

local refused, undo, probed = {}, {}, {}
each_command(function(write, name, key, first, second)
  local reply
  if increments[name] == 'GET' then
    local old = redis.pcall('GET', key)
    reply = redis.pcall(name, key, first)
    undo[#undo + 1] = type(reply) ~= 'table' and (old and {'SET', key, old, 'KEEPTTL'} or {'DEL', key}) or nil
  elseif increments[name] then
    local old = redis.pcall('HGET', key, first)
    reply = redis.pcall(name, key, first, second)
    undo[#undo + 1] = type(reply) ~= 'table' and (old and {'HSET', key, first, old} or {'HDEL', key, first}) or nil
  elseif probes[name] then
    reply = probed[key] or redis.pcall(probes[name], key)
    probed[key] = reply
  end
  if type(reply) == 'table' then
    refused[#refused + 1] = tonumber(write)
    refused[#refused + 1] = reply.err
  end
end)
if #refused > 0 then
  for index = #undo, 1, -1 do
    redis.call(unpack(undo[index]))
  end
  return refused
end

-- A command can still fail here: on a key that it has just emptied in a moving slot, or for a right that Redis 6 cannot
-- check. Writes that can be repeated then are. Of the others, the next attempt must know.
if not is_repeatable then
  redis.call('HSET', KEYS[1], 'begun', ARGV[2])
end
each_command(function(_, name, key, ...)
  if not increments[name] then
    redis.call(name, key, ...)
  end
  if ttl ~= '' and (renews or redis.call('TTL', key) == -1) then
    redis.call('EXPIRE', key, ttl)
  end
end)
redis.call('HSET', KEYS[1], 'generation', ARGV[1], 'sequence', ARGV[2])
return redis.status_reply('OK')
