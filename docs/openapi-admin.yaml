openapi: 3.1.0
info:
  title: tickshard's admin address
  version: '1'
  description: >-
    The routes of the studio's backend and of operators. Times are Unix milliseconds. A server without an `admin_token`
    asks for no token, except for a backup. In a cluster, any node answers the backend's routes.
servers:
  - url: http://127.0.0.1:3537
security:
  - adminToken: []
tags:
  - { name: backend, description: The backend's token opens these too. A failure has a code and a message. }
  - { name: operator, description: Only the admin token opens these. A failure has a sentence. }

paths:
  /api/rooms/{game}/{room}:
    parameters: [{ $ref: '#/components/parameters/game' }, { $ref: '#/components/parameters/room' }]
    put:
      operationId: createRoom
      summary: Makes a room. Repeating the request is safe.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/NewRoom' } } } }
      responses:
        '200': { $ref: '#/components/responses/Made', description: The same request has made it before. }
        '201': { $ref: '#/components/responses/Made' }
        '400': { $ref: '#/components/responses/Failure', description: '`invalid_request` or `invalid_options`.' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_game`.' }
        '409': { $ref: '#/components/responses/Failure', description: '`room_exists`: it was made in another way.' }
        '413': { $ref: '#/components/responses/TooLarge' }
        '422': { $ref: '#/components/responses/Refused' }
        '503': { $ref: '#/components/responses/Unavailable' }
    get:
      operationId: inspectRoom
      summary: Shows a room's seats and whole state, and does not wake it.
      tags: [operator]
      responses:
        '200': { $ref: '#/components/responses/Room' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
    delete:
      operationId: deleteRoom
      summary: Closes a room's connections, erases its save and takes it off its game's list. No hook runs.
      tags: [operator]
      responses:
        '200': { $ref: '#/components/responses/Deleted' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/rooms/{game}/{room}/call:
    parameters: [{ $ref: '#/components/parameters/game' }, { $ref: '#/components/parameters/room' }]
    post:
      operationId: callRoom
      summary: Runs the game's call hook, and answers once its change is saved.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters: [{ $ref: '#/components/parameters/idempotencyKey' }]
      requestBody:
        required: true
        content: { application/json: { schema: { description: 'Any JSON, nested 16 deep at most.' } } }
      responses:
        '200':
          description: What the hook has replied, or null.
          content: { application/json: { schema: { type: object, required: [reply], properties: { reply: {} } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_game`, `no_such_room`, or `not_enabled` if the game has no call hook.' }
        '409': { $ref: '#/components/responses/Failure', description: '`key_reused`: the key has come with another body.' }
        '413': { $ref: '#/components/responses/TooLarge' }
        '422': { $ref: '#/components/responses/Refused' }
        '500': { $ref: '#/components/responses/Failure', description: 'The hook has failed, and was undone.' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/players/{player}:
    parameters: [{ $ref: '#/components/parameters/player' }]
    get:
      operationId: getProfile
      summary: Reads a profile. A player who has none gets an empty one.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      responses:
        '200': { $ref: '#/components/responses/Profile' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '503': { $ref: '#/components/responses/Unavailable' }
    patch:
      operationId: changeProfile
      summary: Makes all of these changes to a profile, or none.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters: [{ $ref: '#/components/parameters/idempotencyKey' }]
      requestBody: { required: true, content: { application/json: { schema: { $ref: '#/components/schemas/ProfileChange' } } } }
      responses:
        '200': { $ref: '#/components/responses/Profile' }
        '400': { $ref: '#/components/responses/Failure', description: '`invalid_request`, `invalid_name` or `invalid_profile`.' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '409': { $ref: '#/components/responses/Failure', description: '`key_reused` or `profile_moved`.' }
        '413': { $ref: '#/components/responses/TooLarge' }
        '503': { $ref: '#/components/responses/Unavailable' }
    delete:
      operationId: eraseProfile
      summary: Empties a profile, and takes it off the leaderboards.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      responses:
        '200': { $ref: '#/components/responses/Profile' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/players/{player}/move:
    parameters: [{ $ref: '#/components/parameters/player' }]
    post:
      operationId: moveProfile
      summary: Moves a profile to an id that has none, as when a guest signs up. Repeating the request is safe.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [to], additionalProperties: false, properties: { to: { $ref: '#/components/schemas/PlayerId' } } }
      responses:
        '200': { $ref: '#/components/responses/Profile', description: The profile under its new id. }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '409': { $ref: '#/components/responses/Failure', description: '`profile_exists`, or `profile_moved` if it has moved to another id.' }
        '413': { $ref: '#/components/responses/TooLarge' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/bans:
    get:
      operationId: listBans
      summary: Lists the bans that are in force, by id.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters:
        - { $ref: '#/components/parameters/limit' }
        - { name: after, in: query, description: The `next` of the page before., schema: { type: string } }
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [bans, total, next]
                properties:
                  bans: { type: array, items: { $ref: '#/components/schemas/Ban' } }
                  total: { type: integer }
                  next: { type: [string, 'null'] }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/bans/{player}:
    parameters: [{ $ref: '#/components/parameters/player' }]
    get:
      operationId: getBan
      summary: Reads a player's ban.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      responses:
        '200': { $ref: '#/components/responses/Ban' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_ban`.' }
        '503': { $ref: '#/components/responses/Unavailable' }
    put:
      operationId: ban
      summary: Bans a player, which ends their connections and their ticket. It replaces an earlier ban.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: { until: { type: [integer, 'null'], description: 'When it ends. Without this, it never does.' } }
      responses:
        '200': { $ref: '#/components/responses/Ban' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '409': { $ref: '#/components/responses/Failure', description: '`too_many_bans`: a server may have 50,000.' }
        '413': { $ref: '#/components/responses/TooLarge' }
        '503': { $ref: '#/components/responses/Unavailable' }
    delete:
      operationId: liftBan
      summary: Lifts a player's ban, if they have one.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      responses:
        '200':
          description: The player is not banned.
          content: { application/json: { schema: { type: object, required: [lifted], properties: { lifted: { type: string } } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/leaderboards/{stat}:
    get:
      operationId: getLeaderboard
      summary: Reads a leaderboard, the highest value first.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters:
        - { name: stat, in: path, required: true, schema: { type: string } }
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/offset' }
        - { name: player, in: query, description: Whose rank `you` is., schema: { type: string } }
      responses:
        '200': { description: One page., content: { application/json: { schema: { $ref: '#/components/schemas/Leaderboard' } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`not_enabled`: no game has this leaderboard.' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/replays/{replay}:
    get:
      operationId: getReplay
      summary: Reads the summary of a finished match's replay, whatever its audience.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters: [{ $ref: '#/components/parameters/replay' }]
      responses:
        '200': { description: The summary., content: { application/json: { schema: { $ref: '#/components/schemas/Replay' } } } }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_replay`.' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/replays/{replay}/{part}:
    get:
      operationId: getReplayPart
      summary: Reads one part of a replay.
      tags: [backend]
      security: [{ backendToken: [] }, { adminToken: [] }]
      parameters: [{ $ref: '#/components/parameters/replay' }, { name: part, in: path, required: true, schema: { type: integer, minimum: 0 } }]
      responses:
        '200': { description: The part., content: { application/json: { schema: { $ref: '#/components/schemas/ReplayPart' } } } }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_replay`.' }
        '503': { $ref: '#/components/responses/Unavailable' }

  /metrics:
    get:
      operationId: getMetrics
      summary: Gives the metrics, in Prometheus's text format.
      tags: [operator]
      responses:
        '200': { description: The metrics., content: { text/plain: { schema: { type: string } } } }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/status:
    get:
      operationId: getStatus
      summary: Shows each core of this node over the last seconds, and what has gone wrong.
      tags: [operator]
      responses:
        '200': { description: The status., content: { application/json: { schema: { $ref: '#/components/schemas/Status' } } } }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/rooms:
    get:
      operationId: listRooms
      summary: Lists this node's rooms and relay rooms, the busiest first.
      tags: [operator]
      parameters:
        - { name: search, in: query, description: Any part of a room's name., schema: { type: string } }
        - { $ref: '#/components/parameters/offset' }
        - { name: limit, in: query, description: More than 500 counts as 500., schema: { type: integer, default: 50 } }
      responses:
        '200': { description: One page., content: { application/json: { schema: { $ref: '#/components/schemas/RoomList' } } } }
        '400': { $ref: '#/components/responses/BadRequest' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/rooms/{game}/{room}/view:
    parameters: [{ $ref: '#/components/parameters/game' }, { $ref: '#/components/parameters/room' }]
    get:
      operationId: viewRoom
      summary: Shows a room with one player's view in place of its state.
      tags: [operator]
      parameters: [{ name: player, in: query, description: 'Without it, the view is the spectators''.', schema: { type: string } }]
      responses:
        '200': { $ref: '#/components/responses/Room' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/rooms/{game}/{room}/kick:
    parameters: [{ $ref: '#/components/parameters/game' }, { $ref: '#/components/parameters/room' }]
    post:
      operationId: kick
      summary: Removes a player or a spectator from a room. It is no ban.
      tags: [operator]
      parameters: [{ $ref: '#/components/parameters/kicked' }]
      responses:
        '200': { $ref: '#/components/responses/Kicked' }
        '400': { $ref: '#/components/responses/BadRequest' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/relay-rooms/{id}:
    parameters: [{ $ref: '#/components/parameters/relayRoom' }]
    get:
      operationId: inspectRelayRoom
      summary: Shows a relay room.
      tags: [operator]
      responses:
        '200': { $ref: '#/components/responses/Room' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
    delete:
      operationId: deleteRelayRoom
      summary: Closes a relay room's connections, and erases its save.
      tags: [operator]
      responses:
        '200': { $ref: '#/components/responses/Deleted' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/relay-rooms/{id}/kick:
    parameters: [{ $ref: '#/components/parameters/relayRoom' }]
    post:
      operationId: kickFromRelayRoom
      summary: Removes a player or a spectator from a relay room.
      tags: [operator]
      parameters: [{ $ref: '#/components/parameters/kicked' }]
      responses:
        '200': { $ref: '#/components/responses/Kicked' }
        '400': { $ref: '#/components/responses/BadRequest' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/results:
    get:
      operationId: listResults
      summary: Lists match results, the newest first.
      tags: [operator]
      parameters:
        - { name: before, in: query, description: The `next` of the page before., schema: { type: string } }
        - { name: limit, in: query, description: More than 200 counts as 200., schema: { type: integer, default: 50 } }
      responses:
        '200': { description: One page., content: { application/json: { schema: { $ref: '#/components/schemas/Results' } } } }
        '400': { $ref: '#/components/responses/BadRequest' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/results/{name}:
    delete:
      operationId: deleteResult
      summary: Deletes a match result.
      tags: [operator]
      parameters: [{ name: name, in: path, required: true, description: 'Its `endedAt`, `_` and its `id`.', schema: { type: string } }]
      responses:
        '200': { $ref: '#/components/responses/Deleted' }
        '400': { $ref: '#/components/responses/BadRequest' }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '404': { $ref: '#/components/responses/NotFound' }
        '421': { $ref: '#/components/responses/OtherNode' }
        '503': { $ref: '#/components/responses/NoAnswer' }
  /api/backup:
    post:
      operationId: takeBackup
      summary: Streams a backup. If that fails part-way, the connection breaks.
      tags: [operator]
      responses:
        '200': { description: The backup., content: { application/octet-stream: {} } }
        '401': { $ref: '#/components/responses/NoAdminToken' }
        '403': { $ref: '#/components/responses/OtherSite' }
        '409': { $ref: '#/components/responses/Problem', description: Another backup is running. }
        '503': { $ref: '#/components/responses/NoAnswer' }

components:
  securitySchemes:
    adminToken: { type: http, scheme: bearer, description: The config's `admin_token`. }
    backendToken: { type: http, scheme: bearer, description: The config's `backend_token`. }

  parameters:
    game: { name: game, in: path, required: true, schema: { type: string } }
    room: { name: room, in: path, required: true, schema: { type: string, pattern: '^[A-Za-z0-9_-]{1,64}$' } }
    relayRoom: { name: id, in: path, required: true, schema: { type: string, format: uuid } }
    player: { name: player, in: path, required: true, schema: { $ref: '#/components/schemas/PlayerId' } }
    replay: { name: replay, in: path, required: true, schema: { type: string } }
    kicked: { name: player, in: query, required: true, schema: { type: string } }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 50 } }
    offset: { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat of a successful request with the same key changes nothing.
      schema: { type: string, minLength: 1, maxLength: 128 }

  responses:
    Made:
      description: The room is made and saved.
      content: { application/json: { schema: { type: object, required: [room], properties: { room: { type: string } } } } }
    Profile: { description: The profile as it is now., content: { application/json: { schema: { $ref: '#/components/schemas/Profile' } } } }
    Ban: { description: The ban., content: { application/json: { schema: { $ref: '#/components/schemas/Ban' } } } }
    Room: { description: The room., content: { application/json: { schema: { $ref: '#/components/schemas/Room' } } } }
    Kicked:
      description: They have been removed.
      content: { application/json: { schema: { type: object, required: [kicked], properties: { kicked: { type: string } } } } }
    Deleted:
      description: The deletion is saved.
      content: { application/json: { schema: { type: object, required: [deleted], properties: { deleted: { type: string } } } } }
    Failure: { description: The request has failed., content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Invalid: { description: '`invalid_request`.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Unauthorized: { description: '`unauthorized`: the token is missing or wrong.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Forbidden: { description: '`forbidden`: another site''s page has asked, or a server without a token was reached by another name.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    TooLarge: { description: '`too_large`: the body is over 64 KiB.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Refused: { description: 'The game has refused, and `error` is its reason.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Unavailable: { description: '`unavailable`: the server is restarting, overloaded or out of space. A change may still take effect.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Problem: { description: The request has failed., content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    BadRequest: { description: A parameter is missing or malformed., content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    NoAdminToken: { description: The admin token is missing or wrong., content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    OtherSite: { description: 'Another site''s page has asked, or a server without a token was reached by another name.', content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    NotFound: { description: There is no such thing., content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    OtherNode: { description: 'In a cluster, it belongs to the node that `error` names.', content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }
    NoAnswer: { description: A core or the store does not answer., content: { application/json: { schema: { $ref: '#/components/schemas/Problem' } } } }

  schemas:
    Failure:
      type: object
      required: [error, message]
      properties: { error: { type: string, description: A code for programs. }, message: { type: string, description: Words for people. } }
    Problem: { type: object, required: [error], properties: { error: { type: string, description: Words for people. } } }
    PlayerId: { type: string, pattern: '^[!-~]{1,128}$' }
    NewRoom:
      type: object
      additionalProperties: false
      properties:
        options: { type: [object, 'null'], description: For the creation hook. 2 KiB at most. }
        seats:
          type: [array, 'null']
          description: 'With this, only these players may join.'
          minItems: 1
          maxItems: 1024
          items:
            type: object
            required: [id]
            additionalProperties: false
            properties: { id: { $ref: '#/components/schemas/PlayerId' }, data: { description: What hooks read of this seat. 2 KiB at most. } }
    Profile:
      type: object
      required: [id, name, stats, data, generation]
      properties:
        id: { type: string }
        name: { type: [string, 'null'] }
        stats: { type: object, additionalProperties: { type: number } }
        data: { type: object }
        generation: { type: integer, description: How often it has been erased. }
        movedTo: { type: string, description: The id that it has moved to. }
    ProfileChange:
      type: object
      additionalProperties: false
      properties:
        name: { type: [string, 'null'], description: 1 to 64 characters. Null removes it. }
        set: { type: object, description: Replaces stats. Null removes one., additionalProperties: { type: [number, 'null'] } }
        add: { type: object, description: 'Adds to stats, after `set`. A missing one counts as 0.', additionalProperties: { type: number } }
        data: { type: object, description: Replaces these keys of the data. Null removes one. }
    Ban:
      type: object
      required: [id, until]
      properties: { id: { type: string }, until: { type: [integer, 'null'], description: Null if it never ends. } }
    Leaderboard:
      type: object
      required: [stat, total, entries, you]
      properties:
        stat: { type: string }
        total: { type: integer }
        entries:
          type: array
          items:
            type: object
            required: [rank, id, name, value]
            properties:
              rank: { type: integer, description: From 1. Equal values share a rank. }
              id: { type: string }
              name: { type: [string, 'null'] }
              value: { type: number }
        you: { type: [object, 'null'], required: [rank, value], properties: { rank: { type: integer }, value: { type: number } } }
    Replay:
      type: object
      required: [id, game, room, players, gameVersion, tickRate, patchRate, endedAt, durationMs, parts, truncated, audience]
      properties:
        room: { type: string }
        players: { type: array, items: { type: string } }
        id: { type: string }
        game: { type: string }
        gameVersion: { type: integer }
        tickRate: { type: integer }
        patchRate: { type: integer }
        endedAt: { type: integer }
        durationMs: { type: integer }
        parts: { type: array, description: 'When each part begins, in ms from the start.', items: { type: integer } }
        truncated: { type: boolean, description: The match went on after the recording had reached its limit. }
        audience: { enum: [backend, players, anyone] }
    ReplayPart:
      type: array
      description: Pairs of a time in ms and a spectator's frame. A part begins with a `presence` and a `state`.
      items: { type: array, minItems: 2, maxItems: 2, items: { type: [integer, object] } }
    Room:
      type: object
      required: [room, core, status]
      properties:
        room: { type: string }
        core: { type: integer }
        status: { enum: [ticking, awake, asleep, unreadable, set aside, relay] }
        tick: { type: integer }
        seq: { type: integer }
        seats:
          type: array
          items:
            type: object
            required: [id, name, connected]
            properties: { id: { type: string }, name: { type: [string, 'null'] }, connected: { type: boolean } }
        spectators: { type: array, items: { type: string } }
        state: {}
        view: {}
        problem: { type: string, description: Why there is no state or view. }
    RoomList:
      type: object
      required: [rooms, total, complete, storeReadAt]
      properties:
        rooms:
          type: array
          items:
            type: object
            required: [room, path, status, connections]
            properties:
              room: { type: string }
              path: { type: string, description: The room is at `/api/` and this. }
              status: { enum: [ticking, awake, asleep, unreadable, stuck, unknown, set aside, relay] }
              connections: { type: [integer, 'null'] }
        total: { type: integer }
        complete: { type: boolean, description: False if a core or the store did not answer. }
        storeReadAt: { type: [integer, 'null'], description: When the names of sleeping rooms were read. }
    Results:
      type: object
      required: [results, next]
      properties:
        results:
          type: array
          items:
            type: object
            required: [id, endedAt, delivered, attempts, body]
            properties:
              id: { type: string }
              endedAt: { type: integer }
              delivered: { type: boolean }
              attempts: { type: integer }
              body: { type: [object, 'null'], description: What the webhook is sent. Null if the record is damaged. }
        next: { type: [string, 'null'] }
    Spread:
      type: [object, 'null']
      description: Null if nothing ticked.
      required: [p50, p99, max]
      properties: { p50: { type: number }, p99: { type: number }, max: { type: number } }
    Status:
      type: object
      required: [version, startedAt, now, unready, problems, memoryBytes, cores, services, cluster, faults, faultCount]
      properties:
        version: { type: string }
        startedAt: { type: integer }
        now: { type: integer }
        unready: { type: [string, 'null'], description: 'Why newcomers are turned away, if they are.' }
        problems:
          type: array
          items: { type: object, required: [room, message], properties: { room: { type: [string, 'null'] }, message: { type: string } } }
        memoryBytes: { type: [integer, 'null'] }
        cores:
          type: array
          items:
            type: [object, 'null']
            description: Null if the core does not answer.
            required: [load, rooms, connections, bytesInPerSecond, bytesOutPerSecond, tickMs, latenessMs]
            properties:
              load: { type: number }
              rooms: { type: integer }
              connections: { type: integer }
              bytesInPerSecond: { type: number }
              bytesOutPerSecond: { type: number }
              tickMs: { $ref: '#/components/schemas/Spread' }
              latenessMs: { $ref: '#/components/schemas/Spread' }
        services:
          type: object
          description: What this node has in memory.
          required: [queues, parties, findableRooms, profiles, leaderboards, bans]
          properties:
            queues:
              type: object
              additionalProperties:
                type: object
                required: [waiting, matches, matchedPlayers, waitedMs]
                properties:
                  waiting: { type: integer }
                  matches: { type: integer }
                  matchedPlayers: { type: integer }
                  waitedMs: { type: integer, description: What the waits of the matched players add up to. }
            parties: { type: integer }
            findableRooms: { type: object, description: By game., additionalProperties: { type: integer } }
            profiles: { type: integer }
            leaderboards: { type: object, description: 'Ranked players, by stat.', additionalProperties: { type: integer } }
            bans: { type: integer }
        cluster:
          type: [object, 'null']
          required: [nodes]
          properties:
            nodes:
              type: array
              items:
                type: object
                required: [address, slots, this]
                properties: { address: { type: string }, slots: { type: integer }, this: { type: boolean } }
        faults:
          type: array
          items:
            type: object
            required: [at, room, hook, message, count]
            properties:
              at: { type: integer }
              room: { type: string }
              hook: { type: string }
              message: { type: string }
              count: { type: integer }
        faultCount: { type: integer }
