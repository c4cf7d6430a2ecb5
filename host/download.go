package host

import (
	"context"
	"errors"

	"github.com/openclawd/openclawd/abi"
	"github.com/openclawd/openclawd/host/agent"
)

// maxHeldAttachmentBytes bounds the files that one tenant's running turns hold in memory. A
// question whose files might not fit waits for others to finish.
const maxHeldAttachmentBytes = 256 << 20

// downloadAll adds a question's files to a request. They count against the tenant until release.
func (a *account) downloadAll(ctx context.Context, attachments []Attachment, req *agent.Request) (release func(), err error) {
	if len(attachments) == 0 {
		return func() {}, nil
	}
	held := a.tenant.heldAttachments
	// A file's size is only known once it is here, so room is taken for the largest allowed.
	room := min(int64(len(attachments))*a.setup.Load().MaxAttachmentBytes, maxHeldAttachmentBytes)
	if err := held.Acquire(ctx, room); err != nil {
		return nil, err
	}
	var size int64
	for _, attached := range attachments {
		data, err := a.download(ctx, attached)
		if err != nil {
			held.Release(room)
			return nil, err
		}
		size = min(size+int64(len(data)), room)
		req.Files = append(req.Files, agent.File{Name: attached.Name, ContentType: attached.ContentType, Data: data})
	}
	held.Release(room - size)
	return func() { held.Release(size) }, nil
}

func (a *account) download(ctx context.Context, attached Attachment) (data []byte, err error) {
	wanted := &abi.Attachment{
		Reference: attached.Reference,
		File:      &abi.File{Name: attached.Name, ContentType: attached.ContentType, Size: attached.Size},
	}
	linkErr := a.withLink(func(l *link) { data, err = l.channel.Download(ctx, wanted, a.setup.Load().MaxAttachmentBytes) })
	return data, errors.Join(linkErr, err)
}
