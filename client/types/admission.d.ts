/** What to ask for to get into one relay room, and back into it on each later connection. */
export class Admission {
    /** @param {SavedAdmission} saved */
    static restore({ join, reconnect }: SavedAdmission): Admission;
    /** @param {Request} request a `JoinRoom` or a `JoinAsSpectator` */
    constructor(request: Request);
    /** Whether it has been in the room before. */
    granted: boolean;
    /** @returns {SavedAdmission} */
    save(): SavedAdmission;
    get request(): Request;
    /** @param {any} snapshot */
    admitted({ room_id, room_code, player_id, max_players, supports_authority, reconnection_token }: any): void;
    /** @param {Record<string, unknown>} fields what a join by code must say from now on */
    amend(fields: Record<string, unknown>): void;
    /**
     * @param {string} code
     * @returns {number | undefined} how long to wait before sending `request` again, or nothing to give up
     */
    refused(code: string): number | undefined;
    #private;
}
export type Request = {
    type: string;
    data: Record<string, unknown>;
};
export type SavedAdmission = {
    join: Request;
    reconnect?: Request;
};
